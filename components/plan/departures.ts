// The nodes that the settings no longer want, and whether they may go.
import type { ObservedMachine } from "../hypervisor/control";
import { type Holds, isServerKey } from "./safety";
import type { ClusterView, Member, Observation, Situation } from "./situation";
import type { PlanPart, RunPlan, Step } from "./steps";
import { volumeInWords, volumesHeldBy, volumesStrandedBy } from "./volumes";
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

export function departuresOf(holds: Holds, situation: Situation): PlanPart {
  const { wanted, seen } = situation;
  const departing = departingOf(situation);
  const [steps, left]: [Step[], RunPlan["left"]] = [[], []];
  for (const node of departing) {
    const { name, key } = node;
    const isAlive = seen.machines[key]?.isRunning && seen.cluster?.nodes.some((it) => it.name === name && it.isReady);
    if (holds.isApiLost && !seen.machines[key]?.isBlank)
      left.push({ name, why: "it cannot go, since no server answers" });
    else if (node.role === "server" && isAlive && holds.isServerDown)
      left.push({ name, why: "it cannot go, since another server is down" });
    else {
      const pods = seen.cluster?.pods[name];
      const group = node.role === "server" ? "controlPlane" : `workers.${key.replace(/-\d+$/, "")}`;
      const atOnce = wanted.nodes.find((other) => other.group === group)?.maxUnavailable ?? 1;
      const unchecked = `volumes were not checked, since ${wanted.hasServers ? "no server answers yet" : "no server is ours"}`;
      const reasons = seen.cluster ? (isAlive ? [`${counted(pods ?? 0, "pod")} will move`] : []) : [unchecked];
      // A dead one goes early: it would keep a server out of etcd, and an upgrade from beginning.
      const work = isAlive || !seen.cluster ? "retire" : "strikeOff";
      steps.push({ ...node, work, group, atOnce, action: "remove", reasons });
    }
  }
  const notes = Object.values(seen.machines)
    .filter(({ key, isOutOfReach }) => isOutOfReach && !wanted.nodes.some((node) => node.key === key))
    .map(({ name, vmId, host }) => ({
      about: "to be deleted later",
      name,
      why: `VM ${vmId} is left on ${host}, which is down`,
    }));
  return {
    steps,
    left,
    notes,
    refusals: [
      ...protectedServers(departing, situation),
      ...(seen.cluster ? volumeRefusals(seen.cluster, situation) : []),
    ],
  };
}

/** A server that joined in a run which failed is not protected, so that run's edit can be taken back. */
function protectedServers(departing: Departing[], { wanted, members, seen }: Situation): string[] {
  const isEstablished = ({ key, name }: Departing): boolean =>
    seen.machines[key]?.isBlank === false &&
    (!wanted.hasServers || members.some((member) => member.key === key) || !seen.machines[key].identity) &&
    seen.cluster?.etcdMembers.includes(name) !== false;
  const going = departing.filter((node) => node.role === "server" && isEstablished(node)).length;
  if (!wanted.protect || going === 0) return [];
  const count = wanted.nodes.filter(({ role }) => role === "server").length;
  const fix =
    count > 0 ? "to consent, set controlPlane.protect to false" : "put controlPlane back, or destroy the stack";
  return [`controlPlane.count would go from ${count + going} to ${count}: that deletes servers; ${fix}`];
}

export function volumeRefusals(cluster: ClusterView, situation: Situation): string[] {
  const departing = departingOf(situation);
  const names = departing.map(({ name }) => name);
  return departing.flatMap(({ key, name }) => {
    if (situation.seen.machines[key]?.isBlank !== false || situation.wanted.discardVolumesOn.includes(name)) return [];
    const [held, stranded] = [volumesHeldBy(name, cluster, names), volumesStrandedBy(name, cluster, names)];
    const consent = `or add ${name} to discardVolumesOn`;
    if (held.length > 0)
      return `${name} cannot go: it holds the local volumes ${held.join(", ")}; move their data, ${consent}`;
    const host = stranded[0]?.disk!.host;
    if (!host || willHaveWorker(host, cluster, situation)) return [];
    const needs = `it is the last node on ${host} for ${stranded.map(volumeInWords).join(", ")}`;
    return `${name} cannot go: ${needs}; give that host another worker, ${consent}, which leaves them unused`;
  });
}

/** New nodes join before any is removed. */
function willHaveWorker(host: string, { nodes }: ClusterView, { wanted }: Situation): boolean {
  return wanted.nodes.some(
    (it) => it.host === host && it.taints.length === 0 && !nodes.some(({ name }) => name === it.name),
  );
}
