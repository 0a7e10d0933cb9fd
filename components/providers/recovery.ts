// Looks and plans in `check`, which runs in a preview too, and restores in `create` and `update`.
import { BACKUP_LIBRARIES } from "../backup/scripts";
import { controlOf } from "../hypervisor/access";
import { inWords, type PlanEntry } from "../plan/words";
import { say, warn } from "../pulumi/engine";
import { failures, hasUnknowns, plain, type Provider } from "../pulumi/provider-values";
import { type Recovered, Recovering, type RecoveryInputs } from "../recovery/act";
import { LiveSources, observeServers } from "../recovery/observe";
import { hasCluster, planRecovery } from "../recovery/plan";
import type { Order } from "../recovery/situation";
import { Scripts } from "../rollout/scripts";

export interface RecoveryState extends RecoveryInputs {
  runId: string;
  /** `check` fills in the rest. */
  order?: Order;
  announced: { plan: PlanEntry[]; plannedIn: string };
  hasSeenCluster: boolean;
  /** Secret. Absent from the inputs of a run that has an order, so that its preview does not know it. */
  recovered?: Recovered;
}

type Outputs = Pick<RecoveryState, "recovered" | "announced">;

const LIBRARIES = [...BACKUP_LIBRARIES, "addons/attachments", "recovery/etcd", "recovery/settle"];

/** Until a cluster has been seen, a slow server must not pass for one that holds it. */
const FIRST_LOOK_SECONDS = 30;

async function check(olds: Partial<RecoveryState>, news: RecoveryState): Promise<RecoveryState> {
  const inputs = { ...news, memory: olds.memory ?? news.memory, hasSeenCluster: olds.hasSeenCluster ?? false };
  // In a preview, secrets that another resource will make are not known yet.
  if (hasUnknowns([inputs.access, inputs.buckets])) return inputs;
  const { wanted, buckets, memory: remembered, ssh } = inputs;
  const control = controlOf(inputs.access, inputs.clusterId);
  const privateKeys = ssh.privateKeys.filter((key) => !hasUnknowns(key));
  const scripts = new Scripts({ ...inputs, ssh: { ...ssh, privateKeys } }, LIBRARIES);
  const patience = inputs.hasSeenCluster ? 0 : FIRST_LOOK_SECONDS;
  const servers = await observeServers(inputs, control, scripts, patience).finally(() => scripts.close());
  const sources = new LiveSources(buckets, control);
  const { order, entry, memory, idle } = await planRecovery({ wanted, remembered, servers, sources });

  if (entry) await say(inWords(entry));
  const isDown = !servers.some(({ report }) => report?.isApiReady);
  const asked = (it?: typeof wanted): Record<string, unknown> => ({ ...it?.requests, copyFrom: it?.copyAt });
  for (const [setting, why] of Object.entries(entry ? {} : idle))
    if (isDown || asked(olds.wanted)[setting] !== asked(wanted)[setting]) await warn(why);
  return {
    ...inputs,
    order,
    memory,
    hasSeenCluster: inputs.hasSeenCluster || hasCluster(servers),
    announced: { plan: entry ? [entry] : [], plannedIn: news.runId },
    recovered: order ? undefined : news.recovered,
  };
}

async function act(inputs: RecoveryState, earlier: Recovered = { mark: 0 }): Promise<Outputs> {
  const { order, announced } = inputs;
  if (!order) return { recovered: earlier, announced };
  const scripts = new Scripts(inputs, LIBRARIES);
  const recovering = new Recovering(inputs, controlOf(inputs.access, inputs.clusterId), scripts);
  return { recovered: plain(await recovering.carryOut(order, earlier).finally(() => scripts.close())), announced };
}

export const recovery: Provider<RecoveryState, Outputs> = {
  kind: "Recovery",
  check: (olds, news) =>
    check(olds, news).then(
      (inputs) => ({ inputs: plain(inputs) }),
      ({ message }: Error) => ({ inputs: news, failures: failures([message]) }),
    ),
  // A refresh hands over the stored inputs, whose order has been carried out.
  diff: (_id, olds, { order, announced }) =>
    Promise.resolve({ changes: order !== undefined && announced.plannedIn !== olds.announced.plannedIn }),
  create: async (inputs) => ({ id: "recovery", outs: await act(inputs) }),
  update: async (_id, olds, inputs) => ({ outs: await act(inputs, olds.recovered) }),
};
