import * as pulumi from "@pulumi/pulumi";
import type { ClusterContext } from "../cluster-context";
import type { Node } from "./node";

/** A running cluster, as its workers see it. */
export interface Membership {
  endpoint: pulumi.Output<string>;
  nodeToken: pulumi.Output<string>;
  passwordSeed: pulumi.Output<string>;
  /** The server that drains and labels workers, and the id of the step that started or restored the cluster. A cluster that is not ours has none. */
  administration?: { adminServer: Node; bootstrapId: pulumi.Output<string> };
  /** The last of the servers' `leave` steps. Workers that go in the same run go before it. */
  leaves: pulumi.Resource[];
  /** Done when the endpoint answers. */
  opened: pulumi.Resource[];
  /** Done when every server is as the settings want it. */
  rolled: pulumi.Resource[];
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
    leaves: [],
    opened: [],
    rolled: [],
  };
}
