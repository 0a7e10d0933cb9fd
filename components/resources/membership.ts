import * as pulumi from "@pulumi/pulumi";
import type { Prerequisites } from "../pulumi/after";
import type { ClusterContext } from "./cluster-context";
import type { Admission, Node } from "./node";
import type { Recovery } from "./recovery";

/** A running cluster, as its workers see it. */
export interface Membership {
  endpoint: pulumi.Output<string>;
  nodeToken: pulumi.Output<string>;
  passwordSeed: pulumi.Output<string>;
  /** What the nodes' tokens are made from. A preview knows it unless it changes. */
  secrets: pulumi.Output<string[]>;
  /** Of the step that started or restored the cluster. A cluster that is not ours has none. */
  bootstrapId?: pulumi.Output<string>;
  recovery?: Recovery;
}

/** The servers, or a pool. */
export interface Group {
  nodes: Node[];
  admission: Admission;
  /** Done when every new machine has booted, and is ready to join. */
  prepared: Prerequisites;
  guards: Prerequisites[];
}

/** The cluster that `kubernetes.join` names, if it names one. */
export function existingCluster(
  name: string,
  context: ClusterContext,
  parent: pulumi.Resource,
): Membership | undefined {
  if (!context.settings.kubernetes.join) return undefined;
  const join = context.resolvedSettings.apply(({ kubernetes }) => kubernetes.join!);
  return {
    endpoint: pulumi.unsecret(join.endpoint),
    nodeToken: join.token,
    passwordSeed: context.randomSecret(`${name}-password-seed`, { parent }),
    secrets: join.apply(({ token }) => [token]),
  };
}
