import * as pulumi from "@pulumi/pulumi";
import { RandomPassword } from "@pulumi/random";
import type { Node } from "./node";
import type { Site } from "./site";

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

/** Lower case only: k3s would take a secret that opens with K10 for a full token. */
export function randomSecret(
  name: string,
  site: Site,
  { generation = 0, ...opts }: pulumi.CustomResourceOptions & { generation?: number },
): pulumi.Output<string> {
  const shape = { length: 48, special: false, upper: false, keepers: { generation: String(generation) } };
  const secret = new RandomPassword(name, shape, { ...opts, dependsOn: [site.ledger] });
  site.protect(secret);
  return pulumi.secret(secret.result);
}

/** The cluster that `kubernetes.join` names, if it names one. */
export function existingCluster(name: string, site: Site, parent: pulumi.Resource): Membership | undefined {
  if (!site.settings.kubernetes.join) return undefined;
  const join = site.secrets.apply(({ kubernetes }) => kubernetes.join!);
  return {
    endpoint: pulumi.unsecret(join.endpoint),
    nodeToken: join.token,
    passwordSeed: randomSecret(`${name}-password-seed`, site, { parent }),
    leaves: [],
    opened: [],
    after: [],
  };
}
