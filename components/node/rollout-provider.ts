// Observes and plans in `check`, which runs in a preview too, and acts in `create` and `update`.
import { isDeepStrictEqual } from "node:util";
import { controlOf } from "../hypervisor/access";
import { droppedAddons } from "../plan/addons";
import { AUTOSCALED } from "../plan/autoscaled";
import { departingOf, isAbandoned } from "../plan/departures";
import { makePlan } from "../plan/plan";
import { ailmentsOf } from "../plan/releases";
import { type Member, NO_PROGRESS, type Situation } from "../plan/situation";
import type { RunPlan } from "../plan/steps";
import { type Successor, thisRun } from "../plan/this-run";
import { entriesOf, inWords, leftInWords, notesInWords, type PlanEntry } from "../plan/words";
import { say, warn } from "../pulumi/engine";
import { failures, hasUnknowns, isUnknown, plain, type Provider } from "../pulumi/provider-values";
import { rollOut } from "./lifecycle";
import { LiveOperations } from "./operations";
import type { RolloutInputs } from "./rollout-inputs";
import { Scripts } from "./scripts";

export interface Outcome {
  plan: PlanEntry[];
  /** Milliseconds since 1970. An outcome stays in state through the runs that have nothing to do. */
  plannedAt: number;
  left: string[];
  /** The server that answered, by name. */
  adminServer: string;
  /** The add-ons that are in the cluster and no longer wanted. */
  droppedAddons: string[];
  /** By add-on: how often it has been found missing. A new number has it applied again. */
  reinstalls: Record<string, number>;
  /** The objects of `manifests` for which the plan has looked at what would go. */
  references: string[];
  /** The autoscaler's template, for which the plan has looked at what its nodes hold. */
  templateName?: string;
  /** When the servers' certificates end. It grows with each renewal, after which the kubeconfig is read again. */
  certificatesEnd: number;
}

export interface RolloutState extends RolloutInputs {
  /** Unknown in the preview of a run that starts or restores the cluster. */
  bootstrapId: string;
  members: Member[];
  hasWork: boolean;
  outcome: Outcome;
  /** Apart from the outcome, of which a preview may not know all. Each holds only in the run of its `plannedAt`. */
  moves: Moves;
}

export interface Moves {
  /** The keys of the machines to rebuild, in their order. */
  rebuilds: string[];
  /** By key: where a migration takes the machine. */
  hosts: Record<string, string>;
  plannedAt: number;
}

const DAY_SECONDS = 86_400;

export async function withOperations<Result>(
  inputs: RolloutInputs,
  work: (operations: LiveOperations) => Promise<Result>,
): Promise<Result> {
  const scripts = new Scripts(inputs);
  const operations = new LiveOperations(inputs, controlOf(inputs.access, inputs.clusterId), scripts);
  return work(operations).finally(() => scripts.close());
}

/** Fills in from the last rollout what a preview cannot know, and what a machine keeps whatever the settings say. */
function withMemory(olds: Partial<RolloutState>, news: RolloutState): RolloutState {
  const known = <Value>(value: Value, earlier: Value | undefined): Value =>
    isUnknown(value) ? (earlier ?? value) : value;
  const logins = Object.entries(news.logins).map(([name, login]) => {
    const earlier = olds.logins?.[name];
    // Empty for a machine that is due for a rebuild.
    const address = known(login.address, earlier?.address) || (earlier?.address ?? "");
    return [name, { ...login, address, hostKey: login.hostKey || (earlier?.hostKey ?? "") }] as const;
  });
  // A node that is to go may have to be asked what it holds.
  const departing = Object.entries(olds.logins ?? {})
    .filter(([name]) => !(name in news.logins) && news.claims.some((claim) => claim.name === name))
    .map(([name, login]) => [name, { ...login, variables: "" }] as const);
  const nodes = news.wanted.nodes.map((node) => {
    const earlier = olds.wanted?.nodes.find(({ key, identity }) => key === node.key && identity === node.identity);
    // Today's image may leave other slots free.
    const disks = node.shape.disks.map((disk, index) => {
      const { slot, spareSlot } = earlier?.shape.disks[index] ?? disk;
      return { ...disk, slot, spareSlot };
    });
    const { endpoint } = node.applied.restart;
    const restart = { ...node.applied.restart, endpoint: known(endpoint, earlier?.applied.restart.endpoint)! };
    return { ...node, shape: { ...node.shape, disks }, applied: { ...node.applied, restart } };
  });
  const emptiedManifests = news.wanted.emptyManifests.filter((file) => !olds.wanted?.emptyManifests.includes(file));
  return {
    ...news,
    logins: Object.fromEntries([...logins, ...departing]),
    wanted: { ...news.wanted, nodes, emptiedManifests, isStarting: isUnknown(news.bootstrapId) },
    ssh: { ...news.ssh, privateKeys: news.ssh.privateKeys.filter((key) => !isUnknown(key)) },
    earlierMembers: olds.members ?? [],
  };
}

function outcomeOf(earlier: Outcome, plan: RunPlan, { wanted, seen: { cluster, reports } }: Situation): Outcome {
  const dropped = cluster ? droppedAddons(wanted, cluster) : [];
  const adminServer = cluster?.adminServer ?? earlier.adminServer;
  const report = reports[adminServer];
  const end = (typeof report === "object" && report.certificates?.end) || 0;
  // Servers that were made together differ a little, and any of them may be the one that answers.
  const certificatesEnd = end > earlier.certificatesEnd + DAY_SECONDS ? end : earlier.certificatesEnd;
  return { ...earlier, left: leftInWords(plan), adminServer, droppedAddons: dropped, certificatesEnd };
}

function reinstallsOf(olds: Partial<RolloutState>, { wanted, seen: { cluster } }: Situation): Outcome["reinstalls"] {
  const counts = { ...olds.outcome?.reinstalls };
  const ailing = cluster ? ailmentsOf(wanted, cluster).map(({ addon }) => addon) : [];
  for (const addon of wanted.addons) {
    // A removal may have stopped half-way, and then have been taken back.
    const isMissing = cluster?.addons.includes(addon) === false || olds.outcome?.droppedAddons.includes(addon);
    counts[addon] = addon in counts ? counts[addon]! + Number(isMissing || ailing.includes(addon)) : 0;
  }
  return counts;
}

async function warnOnce({ clusterId }: RolloutState, warning: string): Promise<void> {
  const { warned } = thisRun(clusterId);
  if (!warned.has(warning)) await warn(warning);
  warned.add(warning);
}

async function check(olds: Partial<RolloutState>, news: RolloutState): Promise<[RolloutState, string[]]> {
  // In a preview, secrets that another resource will make are not known yet.
  if (hasUnknowns(news.access)) return [{ ...news, hasWork: true }, []];
  const inputs = plain(withMemory(olds, news));
  const situation = await withOperations(inputs, (operations) => operations.observe(NO_PROGRESS));
  const plan = makePlan(situation);
  const lines = entriesOf(plan).map(inWords);
  const printed = [...lines, ...notesInWords(plan)];
  if (printed.length > 0) await say(printed.join("\n"));
  for (const warning of plan.warnings) await warnOnce(inputs, warning);

  const run = thisRun(inputs.clusterId);
  run.rebuilds = plan.steps.flatMap(({ key, work }) => (work === "rebuild" ? key : []));
  for (const machine of Object.values(situation.seen.machines))
    if (isAbandoned(machine, situation.seen)) run.released.set(machine.key, () => Promise.resolve());

  // Where no server answers yet, `act` plans again, and fails unless one does. Deletions come after that.
  run.released.set(AUTOSCALED, () => Promise.resolve());

  const outcome = {
    ...outcomeOf({ ...news.outcome, certificatesEnd: olds.outcome?.certificatesEnd ?? 0 }, plan, situation),
    plan: entriesOf(plan),
    plannedAt: Date.now(),
    reinstalls: reinstallsOf(olds, situation),
  };
  const hosts = Object.fromEntries(plan.steps.flatMap(({ key, target }) => (target ? [[key, target]] : [])));
  const moves = { rebuilds: run.rebuilds, hosts, plannedAt: outcome.plannedAt };
  const hasWork = lines.length + plan.steps.length + outcome.droppedAddons.length > 0 || inputs.wanted.isStarting;
  return [{ ...inputs, outcome, moves, hasWork, members: membersAfter(situation, moves) }, plan.refusals];
}

function membersAfter(situation: Situation, { hosts }: Moves): Member[] {
  const { wanted, members, seen } = situation;
  const departing = departingOf(situation);
  const staying = wanted.nodes.map(({ key, name, role, identity, host }): Member => {
    const isAway = wanted.awayHosts.includes(seen.machines[key]?.host ?? "") && !hosts[key];
    const sshKey = (isAway ? members.find((it) => it.key === key)?.sshKey : undefined) ?? wanted.sshKey;
    return { key, name, role, identity, host: hosts[key] ?? host, sshKey };
  });
  return [...staying, ...members.filter((it) => departing.some(({ name }) => name === it.name))];
}

function withSuccessor(inputs: RolloutState, { key, shape, ...login }: Successor): RolloutState {
  const { name } = inputs.wanted.nodes.find((node) => node.key === key)!;
  const nodes = inputs.wanted.nodes.map((node) => (node.key === key ? { ...node, shape } : node));
  const logins = { ...inputs.logins, [name]: { ...inputs.logins[name]!, ...login } };
  return { ...inputs, logins, wanted: { ...inputs.wanted, nodes } };
}

type Outputs = Pick<RolloutState, "outcome" | "moves">;

/** Runs up to the next rebuild, and leaves the rest for that machine's successor to call. */
async function act(inputs: RolloutState, [turn, ...later] = inputs.moves.rebuilds): Promise<Outputs> {
  const entries = [...inputs.outcome.plan];
  // What a node needs may show only once it is up.
  async function announce({ steps }: RunPlan): Promise<void> {
    const isNews = ({ name, action }: (typeof steps)[number]): boolean =>
      !entries.some((entry) => entry.action === action && entry.nodes?.includes(name));
    const more = entriesOf({ steps: steps.filter(isNews), objects: [], left: [] });
    entries.push(...more);
    if (more.length > 0) await say(more.map(inWords).join("\n"));
  }
  return withOperations(inputs, async (operations) => {
    const { plan, isPaused } = await rollOut(operations, announce, turn);
    const { situation } = operations;
    const outcome = { ...outcomeOf(inputs.outcome, plan, situation), plan: entries };
    const hosts = Object.keys(inputs.moves.hosts).map(
      (key) => [key, situation.seen.machines[key]?.host ?? ""] as const,
    );
    const moves = { ...inputs.moves, hosts: Object.fromEntries(hosts) };
    if (isPaused) {
      thisRun(inputs.clusterId).resume = async (successor) => {
        if (successor.key !== turn) return;
        const { left } = (await act(withSuccessor({ ...inputs, outcome }, successor), later)).outcome;
        if (left.length > 0) throw new Error(unfinished(left));
      };
      return { outcome: { ...outcome, left: [] }, moves };
    }
    for (const warning of plan.warnings) await warnOnce(inputs, warning);
    await operations.orderDeletions();
    // Otherwise the template and the add-ons can still take their edits, and the run fails after those.
    const isApiLost = inputs.wanted.hasServers && !situation.seen.cluster;
    if (turn || isApiLost || plan.left.some(({ holdsTheRest }) => holdsTheRest))
      throw new Error(unfinished(outcome.left));
    return { outcome, moves };
  });
}

export function unfinished(left: string[]): string {
  return ["The cluster is not whole. All that was safe has been done, and this is left:", ...left].join("\n  - ");
}

export const rollout: Provider<RolloutState, Outputs> = {
  kind: "Rollout",
  async check(olds, news) {
    const [inputs, reasons] = await check(olds, news).catch(({ message }: Error) => [news, [message]] as const);
    return { inputs: plain(inputs), failures: failures([...reasons]) };
  },
  diff(_id, { outcome: before }, { outcome, hasWork }) {
    const forAddons = (it?: Outcome): unknown => [
      it?.reinstalls,
      it?.references,
      it?.templateName,
      it?.certificatesEnd,
    ];
    // A refresh hands over the stored inputs, whose work has been done.
    const isNewWork = hasWork && outcome.plannedAt !== before.plannedAt;
    return Promise.resolve({ changes: isNewWork || !isDeepStrictEqual(forAddons(before), forAddons(outcome)) });
  },
  create: async (inputs) => ({ id: "rollout", outs: await act(inputs) }),
  update: async (_id, _olds, inputs) => ({ outs: await act(inputs) }),
};
