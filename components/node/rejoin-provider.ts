import { type Successor, thisRun } from "../plan/this-run";
import type { Provider } from "../pulumi/provider-values";

export interface Rejoin extends Successor {
  clusterId: string;
  identity: string;
}

async function resume({ clusterId, identity, key, address, hostKey, shape }: Rejoin): Promise<Partial<Rejoin>> {
  await thisRun(clusterId).resume?.({ key, address, hostKey, shape });
  return { identity };
}

/** Follows a rebuilt machine, and lets the rollout go on: that machine joins, and the next in line is deleted. */
export const rejoin: Provider<Rejoin, Partial<Rejoin>> = {
  kind: "Rejoin",
  diff: (_id, olds, news) => Promise.resolve({ changes: olds.identity !== news.identity }),
  create: async (inputs) => ({ id: "rejoin", outs: await resume(inputs) }),
  update: async (_id, _olds, inputs) => ({ outs: await resume(inputs) }),
};
