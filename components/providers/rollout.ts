// Observes and plans in `check`, which runs in a preview too, and acts in `create` and `update`.
import { isDeepStrictEqual } from "node:util";
import { controlOf } from "../hypervisor/access";
import type { ObservedMachine } from "../hypervisor/control";
import { Recent, recentMachines } from "../hypervisor/recent";
import type { Contact } from "../hypervisor/vm-notes";
import { droppedAddons } from "../plan/addons";
import { AUTOSCALED } from "../plan/autoscaled";
import { departingOf, isAbandoned } from "../plan/departures";
import { makePlan } from "../plan/plan";
import { ailmentsOf } from "../plan/releases";
import { type Member, NO_PROGRESS, type Observation, type Situation } from "../plan/situation";
import type { RunPlan } from "../plan/steps";
import { entriesOf, inWords, leftInWords, notesInWords, type PlanEntry } from "../plan/words";
import { say, warn } from "../pulumi/engine";
import { failures, hasUnknowns, isUnknown, plain, type Provider } from "../pulumi/provider-values";
import type { RolloutInputs } from "../rollout/inputs";
import { rollOut } from "../rollout/lifecycle";
import { type HeadStart, LiveOperations } from "../rollout/operations";
import { Scripts } from "../rollout/scripts";
import { thisRun } from "../rollout/this-run";

export interface Outcome {
  plan: PlanEntry[];
  /** The id of that run. An outcome stays in state through the runs that have nothing to do. */
  plannedIn: string;
  /** By key: how often a machine has been rebuilt. */
  reimages?: Record<string, number>;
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
  runId: string;
  members: Member[];
  hasWork: boolean;
  outcome: Outcome;
  /** Apart from the outcome, of which a preview may not know all. */
  moves: Moves;
}

export interface Moves {
  /** By key: where a migration or a rebuild takes the machine. */
  hosts: Record<string, string>;
  /** By name, as the machines' notes have them. */
  contacts: Record<string, Contact>;
  /** They hold only in that run. The next has them from the ledger. */
  plannedIn: string;
}

const DAY_SECONDS = 86_400;

const lookOfCheck = new Recent<Observation>(5);

/** As the ledger found them, unless Pulumi has had one to make, to start or to wait for since. */
function untouchedMachines({ clusterId, wanted }: RolloutInputs): HeadStart["machines"] {
  const machines = recentMachines.get(clusterId) ?? {};
  const isInService = ({ isRunning, isUnprovisioned, lock }: ObservedMachine): boolean =>
    isRunning && !isUnprovisioned && !lock;
  const areAll = wanted.nodes.every(({ key }) => key in machines) && Object.values(machines).every(isInService);
  return areAll ? recentMachines.get(clusterId) : undefined;
}

export async function withOperations<Result>(
  inputs: RolloutInputs,
  work: (operations: LiveOperations) => Promise<Result>,
  headStart?: HeadStart,
): Promise<Result> {
  const scripts = new Scripts(inputs);
  const operations = new LiveOperations(inputs, controlOf(inputs.access, inputs.clusterId), scripts, headStart);
  return work(operations).finally(() => scripts.close());
}

/** Fills in from the last rollout what a preview cannot know, and what a machine keeps whatever the settings say. */
function withMemory(olds: Partial<RolloutState>, news: RolloutState): RolloutState {
  const known = <Value>(value: Value, earlier: Value | undefined): Value =>
    isUnknown(value) ? (earlier ?? value) : value;
  const logins = Object.entries(news.logins).map(([name, login]) => {
    // In a preview, a VM that is off has no lease.
    const earlier = olds.logins?.[name]?.address;
    return [name, { ...login, address: known(login.address, earlier) || (earlier ?? "") }] as const;
  });
  // A node that is to go may have to be asked what it holds.
  const departing = Object.entries(olds.logins ?? {})
    .filter(([name]) => !(name in news.logins) && news.claims.some((claim) => claim.name === name))
    .map(([name, login]) => [name, { ...login, variables: "" }] as const);
  const nodes = news.wanted.nodes.map((node) => {
    const earlier = olds.wanted?.nodes.find(({ key, identity }) => key === node.key && identity === node.identity);
    // Today's image may leave other slots free.
    const disks = node.shape.disks.map((disk, index) => {
      const { slot, spareSlot } = (node.nextBuild ? undefined : earlier?.shape.disks[index]) ?? disk;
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

function outcomeOf(
  earlier: Outcome,
  plan: RunPlan,
  { wanted, seen: { cluster, reports, machines } }: Situation,
): Outcome {
  const dropped = cluster ? droppedAddons(wanted, cluster) : [];
  const adminServer = cluster?.adminServer ?? earlier.adminServer;
  const report = reports[adminServer];
  const end = (typeof report === "object" && report.certificates?.end) || 0;
  // Servers that were made together differ a little, and any of them may be the one that answers.
  const certificatesEnd = end > earlier.certificatesEnd + DAY_SECONDS ? end : earlier.certificatesEnd;
  const reimages = { ...earlier.reimages };
  for (const { key, reimages: count = 0, isOutOfReach } of Object.values(machines)) {
    const total =
      count + Number(plan.steps.some((it) => it.key === key && ["rebuild", "endRebuild"].includes(it.work)));
    if (!isOutOfReach && (total > 0 || key in reimages)) reimages[key] = total;
  }
  return { ...earlier, left: leftInWords(plan), adminServer, droppedAddons: dropped, certificatesEnd, reimages };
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
  const situation = await withOperations(inputs, (operations) => operations.observe(NO_PROGRESS), {
    machines: untouchedMachines(inputs),
  });
  lookOfCheck.keep(inputs.clusterId, situation.seen);
  const plan = makePlan(situation);
  const lines = entriesOf(plan).map(inWords);
  const printed = [...lines, ...notesInWords(plan)];
  if (printed.length > 0) await say(printed.join("\n"));
  for (const warning of plan.warnings) await warnOnce(inputs, warning);

  const run = thisRun(inputs.clusterId);
  for (const machine of Object.values(situation.seen.machines))
    if (isAbandoned(machine, situation.seen)) run.released.set(machine.key, () => Promise.resolve());

  // Where no server answers yet, `act` plans again, and fails unless one does. Deletions come after that.
  run.released.set(AUTOSCALED, () => Promise.resolve());

  const outcome = {
    ...outcomeOf(
      { ...news.outcome, certificatesEnd: olds.outcome?.certificatesEnd ?? 0, reimages: olds.outcome?.reimages },
      plan,
      situation,
    ),
    plan: entriesOf(plan),
    plannedIn: news.runId,
    reinstalls: reinstallsOf(olds, situation),
  };
  const hosts = Object.fromEntries(plan.steps.flatMap(({ key, target }) => (target ? [[key, target]] : [])));
  const moves = { hosts, contacts: contactsIn(situation), plannedIn: news.runId };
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

function contactsIn({ seen }: Situation): Moves["contacts"] {
  return Object.fromEntries(
    Object.values(seen.machines).flatMap(({ name, contact }) => (contact ? [[name, contact]] : [])),
  );
}

type Outputs = Pick<RolloutState, "outcome" | "moves">;

async function act(inputs: RolloutState): Promise<Outputs> {
  const entries = [...inputs.outcome.plan];
  // What a node needs may show only once it is up.
  async function announce({ steps }: RunPlan): Promise<void> {
    const isNews = ({ name, action }: (typeof steps)[number]): boolean =>
      !entries.some((entry) => entry.action === action && entry.nodes?.includes(name));
    const more = entriesOf({ steps: steps.filter(isNews), objects: [], left: [] });
    entries.push(...more);
    if (more.length > 0) await say(more.map(inWords).join("\n"));
  }
  return withOperations(
    inputs,
    async (operations) => {
      const plan = await rollOut(operations, announce);
      const { situation } = operations;
      const outcome = { ...outcomeOf(inputs.outcome, plan, situation), plan: entries };
      const hosts = Object.keys(inputs.moves.hosts).map(
        (key) => [key, situation.seen.machines[key]?.host ?? ""] as const,
      );
      const moves = { ...inputs.moves, hosts: Object.fromEntries(hosts), contacts: contactsIn(situation) };
      for (const warning of plan.warnings) await warnOnce(inputs, warning);
      await operations.orderDeletions();
      // Otherwise the template and the add-ons can still take their edits, and the run fails after those.
      const isApiLost = inputs.wanted.hasServers && !situation.seen.cluster;
      if (isApiLost || plan.left.some(({ holdsTheRest }) => holdsTheRest)) throw new Error(unfinished(outcome.left));
      return { outcome, moves };
    },
    { observation: lookOfCheck.get(inputs.clusterId) },
  );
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
      it?.reimages,
    ];
    // A refresh hands over the stored inputs, whose work has been done.
    const isNewWork = hasWork && outcome.plannedIn !== before.plannedIn;
    return Promise.resolve({ changes: isNewWork || !isDeepStrictEqual(forAddons(before), forAddons(outcome)) });
  },
  create: async (inputs) => ({ id: "rollout", outs: await act(inputs) }),
  update: async (_id, _olds, inputs) => ({ outs: await act(inputs) }),
};
