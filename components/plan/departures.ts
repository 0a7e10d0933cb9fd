// The nodes that the settings no longer want, and whether they may go.
import { type Holds, isServerKey } from "./safety";
import type { ClusterView, Member, Situation } from "./situation";
import type { RunPlan, Step } from "./steps";
import { volumesHeldBy } from "./volumes";
import { counted } from "./words";

export type Departing = Pick<Member, "key" | "name" | "role">;

/** The last first. Each still has a machine or a Node. */
export function departingOf({ wanted, members, seen, progress }: Situation): Departing[] {
  const ofMachines = Object.values(seen.machines).map(({ key, name }): Departing => {
    return { key, name, role: isServerKey(key) ? "server" : "worker" };
  });
  const ofNodes = members.filter(({ name }) => seen.cluster?.nodes.some((node) => node.name === name));
  const isWanted = ({ key, name }: Departing): boolean =>
    wanted.nodes.some((node) => node.name === name || (node.key === key && seen.machines[key]?.name === name));
  return [...new Map([...ofNodes, ...ofMachines].map((node) => [node.name, node])).values()]
    .filter((node) => !isWanted(node) && !progress.retired.includes(node.name))
    .sort((one, other) => other.key.localeCompare(one.key, "en", { numeric: true }));
}

export function departuresOf(holds: Holds, situation: Situation): Pick<RunPlan, "steps" | "left" | "refusals"> {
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
  return {
    steps,
    left,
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
    const hasData = situation.seen.machines[key]?.isBlank === false;
    const volumes =
      hasData && !situation.wanted.discardVolumesOn.includes(name) ? volumesHeldBy(name, cluster, names) : [];
    const fix = `move their data, or add ${name} to discardVolumesOn`;
    return volumes.length > 0 ? `${name} cannot go: it holds the local volumes ${volumes.join(", ")}; ${fix}` : [];
  });
}
