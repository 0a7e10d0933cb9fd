import * as pulumi from "@pulumi/pulumi";
import type { ClusterContext } from "./cluster-context";
import type { Membership } from "./node/membership";
import { Node, settle } from "./node/node";
import { after, type Prerequisites } from "./pulumi/after";

export interface WorkerPoolPart {
  context: ClusterContext;
  /** A key of `workers`. */
  pool: string;
  cluster: Membership;
  installAfter: Prerequisites;
  /** The last steps of the pool before this one. */
  rollAfter: Prerequisites;
}

/** Fixed workers of one shape. They boot and join side by side; they are drained and restarted in turn. */
export class WorkerPool extends pulumi.ComponentResource {
  readonly nodes: Node[];
  /** Done when an edit has reached every worker of this pool and of those before it. */
  readonly rolled: Prerequisites;
  readonly ready: pulumi.Resource | Prerequisites;

  constructor(name: string, part: WorkerPoolPart, opts?: pulumi.ComponentResourceOptions) {
    super("kubestead:index:WorkerPool", name, {}, opts);
    const { context, pool, cluster, installAfter, rollAfter } = part;
    const { endpoint, nodeToken, passwordSeed, administration } = cluster;
    const { maxUnavailable } = context.settings.workers[pool]!;

    // A step that waits for a boot holds one of Pulumi's few slots. Begun early, those would keep later VMs unmade.
    const [prepareAfter, openPrepare] = pulumi.deferredOutput<never[]>();
    this.nodes = context.plan.pools[pool]!.map(
      (planned) =>
        new Node(`${name}${planned.key.slice(pool.length)}`, context, planned, { parent: this, prepareAfter }),
    );
    openPrepare(this.nodes.at(-1)?.machine.identity.apply(() => []) ?? after());

    const credentials = pulumi.output({ role: "worker" as const, endpoint, nodeToken });
    const desired = this.nodes.map((node) => node.desired({ credentials, passwordSeed }));

    // In the first run no node is in service, so there are fewer steps to wait for.
    const waitFor = (atFirst: pulumi.Resource[], later: pulumi.Resource[]): Prerequisites =>
      context.isFirstRun.apply((isFirstRun) => after(...(isFirstRun ? atFirst : later)));
    const [mayLeave, mayJoin] = [waitFor(cluster.leaves, cluster.rolled), waitFor(cluster.opened, [])];

    const leaves: pulumi.Resource[] = [];
    const rolls: pulumi.Resource[] = [];
    for (const [index, node] of this.nodes.entries()) {
      const isFirstInLane = index < maxUnavailable;
      const left = node.leave(
        administration?.adminServer,
        isFirstInLane ? mayLeave : after(leaves[index - maxUnavailable]!),
      );
      const joined = node.join(desired[index]!, after(left, mayJoin, installAfter));
      const mayRoll = isFirstInLane ? rollAfter : waitFor([], [rolls[index - maxUnavailable]!]);
      leaves.push(left);
      rolls.push(node.roll(desired[index]!, joined, administration ?? {}, mayRoll));
    }

    this.rolled = rolls.length > 0 ? waitFor(rolls, rolls.slice(-maxUnavailable)) : rollAfter;
    this.ready =
      administration && rolls.length > 0
        ? settle(name, { nodes: this.nodes, desired, ...administration }, { parent: this, dependsOn: this.rolled })
        : this.rolled;
    this.registerOutputs();
  }
}
