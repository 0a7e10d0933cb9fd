// What stands between an edit and the autoscaler's nodes, which are outside the state.
import * as pulumi from "@pulumi/pulumi";
import { templateName } from "../addons/kproximate";
import { withoutInherited } from "../compat/frozen-hashes";
import { AUTOSCALED } from "../plan/autoscaled";
import { guard } from "../providers/guard";
import type { Outcome } from "../providers/rollout";
import { after, type Prerequisites } from "../pulumi/after";
import { unlessAbsent } from "../pulumi/declare-late";
import { DynamicResource } from "../pulumi/dynamic-resource";
import type { ClusterContext } from "./cluster-context";
import type { Membership } from "./membership";

export function autoscalerTemplateName(context: ClusterContext, { nodeToken }: Membership): pulumi.Output<string> {
  const planned = context.plan.templates[0]!;
  const name = pulumi
    .all([
      context.groupOf(planned).resolvedSettings,
      context.remembered.inherited,
      nodeToken,
      unlessAbsent(context.ledger.patch),
    ])
    .apply(([known, inherited, token, patch]) =>
      templateName(withoutInherited(known, inherited), planned.name, token, patch),
    );
  return pulumi.unsecret(name);
}

/** `--target` can pass over the rollout, whose plan alone asks for consent. The template then keeps its name. */
export function plannedName(name: pulumi.Output<string>, outcome: pulumi.Output<Outcome>): pulumi.Output<string> {
  return pulumi.unsecret(pulumi.all([name, outcome]).apply(([wanted, { templateName: planned }]) => planned ?? wanted));
}

/** It goes before the template and its clones do, and stops every route to that but a plan's and a destroy. */
export function guardClones(
  name: string,
  context: ClusterContext,
  template: Prerequisites,
  parent: pulumi.Resource,
): Prerequisites {
  const { clusterId } = context.ledger;
  const inputs = { clusterId, key: AUTOSCALED, name: "an autoscaled node", isServer: false, resourceId: "" };
  const opts = { parent, dependsOn: template, deletedWith: context.teardown };
  return after(new DynamicResource(guard, `${name}-clones-guard`, inputs, opts));
}
