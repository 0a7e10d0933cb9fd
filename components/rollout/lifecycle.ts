// A node's life, as the phases of one run. The plan picks each node's steps; this puts them in order.
import { touchesVm } from "../plan/locks";
import { makePlan } from "../plan/plan";
import { isUpgraded } from "../plan/safety";
import type { Progress, Situation } from "../plan/situation";
import type { RunPlan, Step } from "../plan/steps";
import type { Work } from "../plan/work";
import { inTurn } from "../pulumi/in-turn";

/** What can be done to a node. Each may be cut short, and each may be done twice. */
export interface Operations {
  observe(progress: Progress): Promise<Situation>;
  powerOn(step: Step): Promise<void>;
  startService(step: Step): Promise<void>;
  startKeepalived(step: Step): Promise<void>;
  /** Gives the node new certificates. It does not wait for the node, which may need the others first. */
  renew(step: Step): Promise<void>;
  /** Changes a credential in etcd. The nodes take it up as they restart. */
  rotate(step: Step): Promise<void>;
  recover(step: Step): Promise<void>;
  awaitAnswer(step: Step): Promise<void>;
  awaitReady(step: Step): Promise<void>;
  update(step: Step): Promise<void>;
  /** Those with `bootstrap`, through the server that the step names. */
  installCharts(step: Step): Promise<void>;
  download(step: Step): Promise<void>;
  takeSnapshot(step: Step): Promise<void>;
  /** Upgrades its packages if a patch is due. Gives the step with the reboot that they ask for, if they do. */
  patch(step: Step): Promise<Step>;
  join(step: Step): Promise<void>;
  /** Labels and taints, for nodes of one group. It also ends a cordon of ours. */
  label(steps: Step[]): Promise<void>;
  labelTopology(steps: Step[]): Promise<void>;
  patchObjects(step: Step): Promise<void>;
  /** For a node whose VM is off: has Kubernetes forget that it had its volumes. */
  freeVolumes(step: Step): Promise<void>;
  unplug(step: Step): Promise<void>;
  cordon(steps: Step[]): Promise<void>;
  awaitBackup(step: Step): Promise<void>;
  drain(step: Step): Promise<void>;
  uncordon(step: Step): Promise<void>;
  /** Puts the edit into effect, and waits until the node is Ready. */
  restart(step: Step): Promise<void>;
  migrate(step: Step): Promise<void>;
  shutDown(step: Step): Promise<void>;
  /** Fails if, as of this moment, more would be lost with the node than the step has consent for. */
  checkLosses(step: Step): Promise<void>;
  /** Takes the node out of etcd, and deletes its Node. A VM that still has volumes is stopped first. */
  deregister(step: Step): Promise<void>;
  deleteMachine(step: Step): Promise<void>;
  /** Starts the machine from new disks, and keeps the old ones aside. */
  reimage(step: Step): Promise<void>;
  /** Waits for the new system, and prepares it. Gives the step with the machine as it is now. */
  awaitNewSystem(step: Step): Promise<Step>;
  /** Takes a rebuild back, and starts the old system. */
  restoreDisks(step: Step): Promise<void>;
  /** Frees the old disks. */
  endRebuild(step: Step): Promise<void>;
}

interface Phase {
  work: Work[];
  role?: Step["role"];
  when?: (step: Step, situation: Situation) => boolean;
  run: (steps: Step[], act: Operations) => Promise<unknown>;
  /** A failure gives that node up, and the run goes on. */
  isAttempt?: boolean;
  /** What follows depends on its outcome, so the run looks and plans again. */
  looksAgain?: boolean;
  /** It takes a node away for long, so it waits for a plan that has nothing to do before it. */
  needsFreshLook?: boolean;
}

const upgrades = (step: Step, situation: Situation): boolean => isUpgraded(step.diagnosis!, situation);

/** Workers need only the API of a lone server that has started the cluster. They need not wait until it is Ready. */
function joinsBesideOthers({ role, diagnosis }: Step, { wanted }: Situation): boolean {
  if (role === "worker") return true;
  const { report, node } = diagnosis!;
  const isAsWanted =
    report?.isApiReady === true && report.files === node.files && report.installed?.version === wanted.version;
  return isAsWanted && !wanted.hasApiAddress && wanted.nodes[1]?.role !== "server";
}

const LIFECYCLE: Phase[] = [
  // Planned only while every server is healthy. No server may be given a new token before etcd has it.
  { work: ["rotate"], run: together((step, act) => act.rotate(step)), looksAgain: true },

  // Bring back what is down. An edit in place comes early: it needs no other node, and may be the cure.
  { work: ["restoreDisks"], run: inLanes((step, act) => act.restoreDisks(step)), looksAgain: true },
  { work: ["powerOn"], run: together((step, act) => act.powerOn(step)), isAttempt: true, looksAgain: true },
  { work: ["unplug"], run: together((step, act) => act.unplug(step)), looksAgain: true },
  { work: ["update"], run: inLanes((step, act) => act.update(step)) },
  { work: ["renewExpired"], run: together((step, act) => act.renew(step)), isAttempt: true, looksAgain: true },
  { work: ["recover"], run: together((step, act) => act.recover(step)), looksAgain: true },
  { work: ["startService"], run: together((step, act) => act.startService(step)), isAttempt: true, looksAgain: true },
  { work: ["repair"], role: "server", run: inLanes(roll), looksAgain: true },
  {
    work: ["startKeepalived"],
    run: together((step, act) => act.startKeepalived(step)),
    isAttempt: true,
    looksAgain: true,
  },
  // No node can be Ready before a chart has brought its pod network.
  { work: ["installCharts"], run: together((step, act) => act.installCharts(step)), looksAgain: true },
  { work: ["awaitAnswer"], run: together((step, act) => act.awaitAnswer(step)), isAttempt: true, looksAgain: true },
  { work: ["awaitReady"], run: together((step, act) => act.awaitReady(step)), isAttempt: true, looksAgain: true },
  { work: ["migrate"], run: inLanes((step, act) => act.migrate(step)), isAttempt: true, looksAgain: true },

  // Clear away the dead, and make ready for an upgrade.
  { work: ["patchObjects"], run: together((step, act) => act.patchObjects(step)) },
  { work: ["freeVolumes"], run: together((step, act) => act.freeVolumes(step)) },
  { work: ["renew"], run: inLanes(renew), looksAgain: true },
  {
    work: ["removeDeadNode"],
    run: inLanes((step, act) => (step.diagnosis ? act.deregister(step) : retire(step, act))),
  },
  { work: ["repair", "roll"], when: upgrades, run: together((step, act) => act.download(step)) },
  { work: ["roll"], role: "server", when: upgrades, run: ([first], act) => act.takeSnapshot(first!) },

  // The servers, and then the workers. New nodes come first, so that pods have somewhere to go.
  { work: ["join"], when: (...both) => !joinsBesideOthers(...both), run: inLanes((step, act) => act.join(step)) },
  { work: ["roll", "patch"], role: "server", run: inLanes(roll) },
  { work: ["join"], when: joinsBesideOthers, run: together((step, act) => act.join(step)) },
  { work: ["label", "labelTopology"], run: label },
  { work: ["repair"], role: "worker", run: inLanes(roll) },
  { work: ["roll", "patch"], role: "worker", run: inLanes(roll) },

  // One machine for each look at the cluster. Its old disks go once a look has found it Ready.
  { work: ["endRebuild"], run: inLanes((step, act) => act.endRebuild(step)) },
  { work: ["rebuild"], run: ([first], act) => rebuild(first!, act), needsFreshLook: true, looksAgain: true },

  // A host that goes out of service is emptied.
  { work: ["cordon"], run: (steps, act) => act.cordon(steps), needsFreshLook: true },
  { work: ["shutDown"], role: "worker", run: inLanes(drainAndShutDown), needsFreshLook: true },
  { work: ["shutDown"], role: "server", run: inLanes(drainAndShutDown), needsFreshLook: true },

  // What is no longer wanted goes last.
  { work: ["retire"], role: "worker", run: inLanes(retire) },
  { work: ["retire"], role: "server", run: inLanes(retire) },
];

async function roll(planned: Step, act: Operations): Promise<void> {
  const step = await act.patch(planned);
  if (step.work === "patch" && (step.isHeld || step.diagnosis!.reboot.length === 0)) return;
  if (step.action === "restart" && step.diagnosis!.reboot.length === 0) return act.restart(step);
  await whileDrained(step, act, () => act.restart(step));
  await act.uncordon(step);
}

/** Each group's labels, and everyone's zones, side by side. */
function label(steps: Step[], act: Operations): Promise<void> {
  const [own, zones] = ["label", "labelTopology"].map((work) => steps.filter((step) => step.work === work));
  const trips = [...byGroup(own!), zones!].filter((trip) => trip.length > 0);
  return inTurn(trips, TRIPS_AT_ONCE, (trip) => (trip === zones ? act.labelTopology(trip) : act.label(trip)));
}

async function renew(step: Step, act: Operations): Promise<void> {
  await act.renew(step);
  await act.awaitReady(step);
}

/** The old system leaves the cluster only once the new one has answered. */
async function rebuild(planned: Step, act: Operations): Promise<void> {
  if (planned.role === "server") await act.takeSnapshot(planned);
  await onceVacated(planned, act, () => act.reimage(planned));
  const step = await act.awaitNewSystem(planned);
  await act.deregister(step);
  await act.join(step);
}

async function drainAndShutDown(step: Step, act: Operations): Promise<void> {
  await whileDrained(step, act, () => act.shutDown(step));
}

async function retire(step: Step, act: Operations): Promise<void> {
  await onceVacated(step, act, () => act.deregister(step));
  await act.deleteMachine(step);
}

async function onceVacated(step: Step, act: Operations, work: () => Promise<void>): Promise<void> {
  await act.checkLosses(step);
  await whileDrained(step, act, async () => {
    // A drain takes minutes, and a pod may have been given a volume meanwhile.
    await act.checkLosses(step);
    await work();
  });
}

async function whileDrained(step: Step, act: Operations, work: () => Promise<void>): Promise<void> {
  if (touchesVm(step)) await act.awaitBackup(step);
  await act.drain(step);
  await work().catch(async (error: Error) => {
    await act.uncordon(step).catch(() => {});
    throw error;
  });
}

const TRIPS_AT_ONCE = 3;
const MOST_PASSES = 30;
const PASSES_PER_REBUILD = 4;

/** Observes, plans and acts until nothing is left to do. Gives the last plan, which says what had to be left. */
export async function rollOut(act: Operations, announce: (plan: RunPlan) => Promise<void>): Promise<RunPlan> {
  const progress: Progress = { tried: [], failures: {}, retired: [] };
  for (let pass = 1; ; pass++) {
    const situation = await act.observe(progress);
    const plan = makePlan(situation);
    if (plan.refusals.length > 0) throw new Error(plan.refusals.join("\n"));
    await announce(plan);
    progress.tried.push(...plan.steps.filter(({ work }) => work === "notice"));
    if (plan.steps.every(({ work }) => work === "notice")) return plan;
    if (pass > MOST_PASSES + PASSES_PER_REBUILD * situation.wanted.nodes.filter(({ nextBuild }) => nextBuild).length)
      throw new Error("the nodes keep changing under this run; is something else editing them, or their labels?");
    await carryOut(plan, situation, act, progress);
  }
}

async function carryOut(plan: RunPlan, situation: Situation, act: Operations, progress: Progress): Promise<void> {
  let last: Work | undefined;
  for (const { work, role, when, run, isAttempt, looksAgain, needsFreshLook } of LIFECYCLE) {
    const steps = plan.steps.filter(
      (step) => work.includes(step.work) && (!role || step.role === role) && (!when || when(step, situation)),
    );
    if (steps.length === 0) continue;
    if (needsFreshLook && last) break;
    last = work[0];
    const attempt = (step: Step): Promise<unknown> =>
      run([step], act).catch(({ message }: Error) => (progress.failures[step.name] = message));
    // A migration fills the hosts' network, so those go one by one.
    await (isAttempt ? inTurn(steps, last === "migrate" ? 1 : steps.length, attempt) : run(steps, act));
    progress.retired.push(...steps.flatMap(({ name, action }) => (action === "remove" ? name : [])));
    if (looksAgain) return void progress.tried.push(...steps);
  }
  // A server that has restarted may leave other nodes NotReady for a while.
  progress.tried = progress.tried.filter(({ work }) => work !== "awaitReady");
}

type Task = (step: Step, act: Operations) => Promise<void>;

function together(task: Task): Phase["run"] {
  return (steps, act) => inTurn(steps, steps.length, (step) => task(step, act));
}

/** Group by group: servers one at a time, and a pool `maxUnavailable` at once. */
function inLanes(task: Task): Phase["run"] {
  return (steps, act) =>
    inTurn(byGroup(steps), 1, (group) => inTurn(group, group[0]!.atOnce, (step) => task(step, act)));
}

function byGroup(steps: Step[]): Step[][] {
  return [...new Set(steps.map(({ group }) => group))].map((name) => steps.filter(({ group }) => group === name));
}
