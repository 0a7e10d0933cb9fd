import * as pulumi from "@pulumi/pulumi";
import { type Gate, gate } from "./pulumi/after";
import type { Membership } from "./node/membership";
import { Node, settle } from "./node/node";
import type { Site } from "./cluster-context";

export interface WorkerPoolPart {
  site: Site;
  /** A key of `workers`. */
  pool: string;
  cluster: Membership;
  installAfter: Gate;
  /** The last steps of the pool before this one. */
  rollAfter: Gate;
}

/** Fixed workers of one shape. They boot and join side by side; they are drained and restarted in turn. */
export class WorkerPool extends pulumi.ComponentResource {
  readonly nodes: Node[];
  /** Done when an edit has reached every worker of this pool and of those before it. */
  readonly rolled: Gate;
  readonly ready: pulumi.Resource | Gate;

  constructor(name: string, part: WorkerPoolPart, opts?: pulumi.ComponentResourceOptions) {
    super("kubestead:index:WorkerPool", name, {}, opts);
    const { site, pool, cluster, installAfter, rollAfter } = part;
    const { endpoint, nodeToken, passwordSeed, stewardship } = cluster;
    const { maxUnavailable } = site.settings.workers[pool]!;

    // A step that waits for a boot holds one of Pulumi's few slots. Begun early, those would keep later VMs unmade.
    const [prepareAfter, openPrepare] = pulumi.deferredOutput<never[]>();
    this.nodes = site.plan.pools[pool]!.map(
      (planned) => new Node(`${name}${planned.key.slice(pool.length)}`, site, planned, { parent: this, prepareAfter }),
    );
    openPrepare(this.nodes.at(-1)?.machine.identity.apply(() => []) ?? gate());

    const credentials = pulumi.output({ role: "worker" as const, endpoint, nodeToken });
    const wanted = this.nodes.map((node) => node.wanted({ credentials, passwordSeed }));

    // In the first run no node is in service, so there are fewer turns to wait for.
    const waitFor = (atFirst: pulumi.Resource[], later: pulumi.Resource[]): Gate =>
      site.isFirstRun.apply((isFirstRun) => gate(...(isFirstRun ? atFirst : later)));
    const [mayLeave, mayJoin] = [waitFor(cluster.leaves, cluster.after), waitFor(cluster.opened, [])];

    const leaves: pulumi.Resource[] = [];
    const rolls: pulumi.Resource[] = [];
    for (const [index, node] of this.nodes.entries()) {
      const isFirstInLane = index < maxUnavailable;
      const left = node.leave(stewardship?.steward, isFirstInLane ? mayLeave : gate(leaves[index - maxUnavailable]!));
      const joined = node.join(wanted[index]!, gate(left, mayJoin, installAfter));
      const turn = isFirstInLane ? rollAfter : waitFor([], [rolls[index - maxUnavailable]!]);
      leaves.push(left);
      rolls.push(node.roll(wanted[index]!, joined, stewardship ?? {}, turn));
    }

    this.rolled = rolls.length > 0 ? waitFor(rolls, rolls.slice(-maxUnavailable)) : rollAfter;
    this.ready =
      stewardship && rolls.length > 0
        ? settle(name, { nodes: this.nodes, wanted, ...stewardship }, { parent: this, dependsOn: this.rolled })
        : this.rolled;
    this.registerOutputs();
  }
}
