import * as pulumi from "@pulumi/pulumi";
import { after } from "./pulumi/after";
import type { ClusterContext } from "./resources/cluster-context";
import type { Group, Membership } from "./resources/membership";
import { Node } from "./resources/node";
import { prepare } from "./resources/preparation";

export interface WorkerPoolPart {
  context: ClusterContext;
  /** A key of `workers`. */
  pool: string;
  cluster: Membership;
}

/** Fixed workers of one shape. They boot and join side by side; they are drained and restarted in turn. */
export class WorkerPool extends pulumi.ComponentResource {
  readonly group: Group;

  constructor(name: string, { context, pool, cluster }: WorkerPoolPart, opts?: pulumi.ComponentResourceOptions) {
    super("kubestead:index:WorkerPool", name, {}, opts);
    const { endpoint, nodeToken, passwordSeed } = cluster;
    const nodes = context.plan.pools[pool]!.map(
      (planned) => new Node(`${name}${planned.key.slice(pool.length)}`, context, planned, { parent: this }),
    );
    const credentials = pulumi.output({ role: "worker" as const, endpoint, nodeToken });
    this.group = {
      nodes,
      admission: { credentials, passwordSeed },
      prepared: nodes.length > 0 ? after(prepare(name, context, nodes, this)) : after(),
      guards: nodes.map((node) => node.guard()),
    };
    this.registerOutputs();
  }
}
