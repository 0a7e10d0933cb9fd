import * as pulumi from "@pulumi/pulumi";
import type { Node } from "./node";
import type { Site } from "../cluster-context";

/** A running cluster, as its workers see it. */
export interface Membership {
  endpoint: pulumi.Output<string>;
  nodeToken: pulumi.Output<string>;
  passwordSeed: pulumi.Output<string>;
  /** The server that drains and labels workers, and the cluster's birth. A cluster that is not ours has none. */
  stewardship?: { steward: Node; clusterBirth: pulumi.Output<string> };
  /** The last of the servers' `leave` steps. Workers that go in the same run go before it. */
  leaves: pulumi.Resource[];
  /** Done when the endpoint answers. */
  opened: pulumi.Resource[];
  /** Done when every server is as the settings want it. */
  after: pulumi.Resource[];
}

/** The cluster that `kubernetes.join` names, if it names one. */
export function existingCluster(name: string, site: Site, parent: pulumi.Resource): Membership | undefined {
  if (!site.settings.kubernetes.join) return undefined;
  const join = site.secrets.apply(({ kubernetes }) => kubernetes.join!);
  return {
    endpoint: pulumi.unsecret(join.endpoint),
    nodeToken: join.token,
    passwordSeed: site.randomSecret(`${name}-password-seed`, { parent }),
    leaves: [],
    opened: [],
    after: [],
  };
}
