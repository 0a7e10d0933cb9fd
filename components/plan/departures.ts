// The nodes that the settings no longer want, and whether they may go.
import type { ObservedMachine } from "../hypervisor/control";
import { type DoomedMachine, type Loss, lossesOfMachine, machineRefusal, type Verdict } from "./losses";
import { type Blockers, isServerKey } from "./safety";
import type { Member, Observation, Situation } from "./situation";
import type { PlanPart, RunPlan, Step } from "./steps";
import { counted } from "./words";

export type Departing = Pick<Member, "key" | "name" | "role">;

/** Out of the cluster, on a host that is down. If it is no longer wanted, it is deleted once that host is back. */
export function isAbandoned({ name, isOutOfReach }: ObservedMachine, { cluster }: Observation): boolean {
  return (
    isOutOfReach === true && !cluster?.nodes.some((node) => node.name === name) && !cluster?.etcdMembers.includes(name)
  );
}

/** The last first. Each still has a machine or a Node. */
export function departingOf({ wanted, members, seen, progress }: Situation): Departing[] {
  const ofMachines = Object.values(seen.machines)
    .filter((machine) => !isAbandoned(machine, seen))
    .map(({ key, name }): Departing => ({ key, name, role: isServerKey(key) ? "server" : "worker" }));
  const ofNodes = members.filter(({ name }) => seen.cluster?.nodes.some((node) => node.name === name));
  const isWanted = ({ key, name }: Departing): boolean =>
    wanted.nodes.some((node) => node.name === name || (node.key === key && seen.machines[key]?.name === name));
  return [...new Map([...ofNodes, ...ofMachines].map((node) => [node.name, node])).values()]
    .filter((node) => !isWanted(node) && !progress.retired.includes(node.name))
    .sort((one, other) => other.key.localeCompare(one.key, "en", { numeric: true }));
}

export function departuresOf(blockers: Blockers, situation: Situation): PlanPart {
  const { wanted, seen } = situation;
  const departing = departingOf(situation);
  const [steps, left]: [Step[], RunPlan["left"]] = [[], []];
  const verdicts = departing.map((node) => judgeDeparture(node, situation, departing));
  for (const [index, node] of departing.entries()) {
    const { name, key } = node;
    const isAlive = seen.machines[key]?.isRunning && seen.cluster?.nodes.some((it) => it.name === name && it.isReady);
    if (blockers.isApiLost && !seen.machines[key]?.isUnprovisioned)
      left.push({ name, why: "it cannot go, since no server answers" });
    else if (node.role === "server" && isAlive && blockers.isServerDown)
      left.push({ name, why: "it cannot go, since another server is down" });
    else {
      const group = node.role === "server" ? "controlPlane" : `workers.${key.replace(/-\d+$/, "")}`;
      const atOnce = wanted.nodes.find((other) => other.group === group)?.maxUnavailable ?? 1;
      const undrained = wanted.hasServers
        ? "its data is checked once a server answers"
        : "with no drain, since no server is ours";
      const reasons = seen.cluster ? (isAlive ? [fateOfPods(name, departing, situation)] : []) : [undrained];
      // A dead one goes early: it would keep a server out of etcd, and an upgrade from beginning.
      const work = isAlive || !seen.cluster ? "retire" : "removeDeadNode";
      steps.push({ ...node, work, group, atOnce, action: "remove", reasons, losses: verdicts[index]!.losses });
    }
  }
  const notes = Object.values(seen.machines)
    .filter(({ key, isOutOfReach }) => isOutOfReach && !wanted.nodes.some((node) => node.key === key))
    .map(({ name, vmId, host }) => ({
      about: "to be deleted later",
      name,
      why: `VM ${vmId} is left on ${host}, which is down`,
    }));
  const refusals = verdicts.flatMap(({ refusal }) => refusal ?? []);
  const refusedServers = verdicts.filter((it) => it.refusal && it.losses.some(({ kind }) => kind === "etcdMember"));
  const count = wanted.nodes.filter(({ role }) => role === "server").length;
  const before = count + departing.filter(({ role }) => role === "server").length;
  const ofCount = `controlPlane.count would go from ${before} to ${count}: that deletes servers`;
  if (!wanted.hasServers && departing.some((node) => isProtectedServer(node, situation)))
    return { refusals: [`${ofCount}; put controlPlane back, or destroy the stack`] };
  // The exact entry is judged once a server answers.
  const hasNoEntry = ({ name }: Departing): boolean => !wanted.discardVolumesOn.some((it) => it.startsWith(`${name}@`));
  if (!seen.cluster && departing.some((node) => isProtectedServer(node, situation) && hasNoEntry(node)))
    return { refusals: [`${ofCount}; put it back until a server answers, and the preview can list what they hold`] };
  return { steps, left, notes, refusals: [...(refusedServers.length > 0 ? [ofCount] : []), ...refusals] };
}

function fateOfPods(name: string, departing: Departing[], { wanted, seen: { cluster } }: Situation): string {
  const isJoining = wanted.nodes.some((node) => !cluster!.nodes.some((it) => it.name === node.name));
  const hasRoom = cluster!.nodes.some((it) => !it.isCordoned && !departing.some((node) => node.name === it.name));
  const pods = counted(cluster!.pods[name] ?? 0, "pod");
  return hasRoom || isJoining ? `${pods} will move` : `${pods} will be evicted, and every other node is cordoned`;
}

export function judgeDeparture(node: Departing, situation: Situation, departing = departingOf(situation)): Verdict {
  const { wanted, seen } = situation;
  const machine = seen.machines[node.key];
  // A list that is only half known would give an entry that does not last.
  if (machine?.name !== node.name || (wanted.hasServers && !seen.cluster)) return { losses: [] };
  const doomed: DoomedMachine = { name: node.name, machine, going: departing.map(({ name }) => name) };
  const ofEtcd: Loss[] = isProtectedServer(node, situation) ? [{ kind: "etcdMember", name: node.name, id: "" }] : [];
  const losses = [...ofEtcd, ...lossesOfMachine(doomed, situation)];
  return { losses, refusal: machineRefusal(doomed, "go", losses, situation) };
}

/** A server that joined in a run which failed is not protected, so that run's edit can be taken back. */
function isProtectedServer({ key, name, role }: Departing, { wanted, members, seen }: Situation): boolean {
  return (
    wanted.protect &&
    role === "server" &&
    seen.machines[key]?.isUnprovisioned === false &&
    (!wanted.hasServers || members.some((member) => member.key === key) || !seen.machines[key].identity) &&
    seen.cluster?.etcdMembers.includes(name) !== false
  );
}
