// The nodes of the hosts under `maintenance.hosts`, and their way back.
import { type Group, place, type Placement } from "../settings/placement";
import type { Diagnosis } from "./diagnosis";
import type { Blockers } from "./safety";
import { hasTried, type Situation } from "./situation";
import { type PlanPart, stepFor } from "./steps";

function isInService(name: string, { wanted, seen }: Situation): boolean {
  return !wanted.awayHosts.includes(name) && seen.hosts.some((host) => host.name === name && host.isUp);
}

/** One attempt in a run. A machine that fails it is shut down, or stays where it is. */
function mayMigrate({ node, machine }: Diagnosis, situation: Situation): boolean {
  return Boolean(machine?.isRunning && machine.canMigrate) && !hasTried(situation, node.name, "migrate");
}

/** By key: where each machine that can leave its host live should go. They spread as new machines do. */
export function migrationTargets(nodes: Diagnosis[], situation: Situation): Placement {
  const usable = ({ node }: Diagnosis): string[] => node.hosts.filter((host) => isInService(host, situation));
  const leaving = nodes.filter((it) => it.condition === "away" && mayMigrate(it, situation) && usable(it).length > 0);
  const groups = [...new Set(leaving.map(({ node }) => node.group))].map((name): Group => {
    const all = nodes.filter(({ node }) => node.group === name);
    const hosts = usable(all[0]!);
    const counted = all.filter((it) => leaving.includes(it) || hosts.includes(it.machine?.host ?? ""));
    return { hosts, members: counted.map(({ node }) => node.key), memory: all[0]!.node.shape.hardware.memory };
  });
  const placed = nodes.filter(({ node }) => groups.some(({ members }) => members.includes(node.key)));
  const givenOut = situation.seen.hosts.map(({ name, guests }): [string, number] => {
    const others = guests.filter(({ vmId }) => !placed.some(({ machine }) => machine?.vmId === vmId));
    return [name, others.reduce((sum, { memory }) => sum + memory, 0)];
  });
  const now = Object.fromEntries(placed.map(({ node, machine }) => [node.key, machine!.host!]));
  const next = place(groups, now, { givenOut: Object.fromEntries(givenOut) });
  return Object.fromEntries(leaving.map(({ node }) => [node.key, next[node.key]!]));
}

export function planAway(
  diagnosis: Diagnosis,
  target: string | undefined,
  blockers: Blockers,
  situation: Situation,
): PlanPart {
  const { node, machine, kubeNode } = diagnosis;
  const why = `${machine!.host} is out of service`;
  if (target)
    return { steps: [{ ...stepFor(diagnosis, "migrate", "migrate", [`to ${target}, since ${why}`]), target }] };

  // First and all together, so that no pod moves to a node that is about to follow.
  const cordon = situation.seen.cluster && kubeNode?.isCordoned === false ? [stepFor(diagnosis, "cordon")] : [];
  if (!machine!.isRunning) return { steps: cordon, notes: [{ about: "away", name: node.name, why }] };
  if (blockers.isApiLost) return { left: [{ name: node.name, why: "it cannot be drained, since no server answers" }] };
  const failure = situation.progress.failures[node.name];
  const reasons = [why, ...(failure ? [`its migration failed: ${failure}`] : [])];
  return { steps: [...cordon, stepFor(diagnosis, "shutDown", "drain and shut down", reasons)] };
}

/** For a machine that was migrated off a host which is now back. */
export function planReturn(diagnosis: Diagnosis, situation: Situation): PlanPart {
  const { node, machine } = diagnosis;
  const target = machine?.home;
  if (!target || !isInService(target, situation) || !node.hosts.includes(target)) return {};
  if (mayMigrate(diagnosis, situation))
    return { steps: [{ ...stepFor(diagnosis, "migrate", "migrate", [`back to ${target}`]), target }] };
  const failure = hasTried(situation, node.name, "migrate") && situation.progress.failures[node.name];
  return failure ? { warnings: [`${node.name} could not migrate back to ${target}: ${failure}`] } : {};
}

export function awayRefusals(
  nodes: Diagnosis[],
  blockers: Blockers,
  { wanted, members, progress }: Situation,
): string[] {
  const inEtcd = nodes.filter(({ node, condition }) => node.role === "server" && condition !== "new");
  const going = inEtcd.filter((it) => it.condition === "away" && it.machine!.isRunning && blockers.isDown(it));
  const staying = inEtcd.filter((it) => !blockers.isDown(it)).length;
  const names = going.map(({ node }) => node.name);
  const failures = names.flatMap((name) => progress.failures[name] ?? []).map((text) => `. Migration failed: ${text}`);
  const ofEtcd =
    `maintenance.hosts: without ${names.join(" and ")}, ${staying} of ${inEtcd.length} servers would be up, and etcd ` +
    `would lose its majority; bring the others back, list fewer hosts, or move a server elsewhere${failures.join("")}`;

  // A node lets in the key that it last had, and the one after that.
  const lockedOut = nodes.filter(({ node, condition }) => {
    const had = members.find(({ key }) => key === node.key)?.sshKey ?? wanted.sshKey;
    return condition === "away" && wanted.sshKey > had + 1;
  });
  return [
    ...(going.length > 0 && staying * 2 <= inEtcd.length ? [ofEtcd] : []),
    ...lockedOut.map(
      ({ node }) => `rotate.sshKey: ${node.name} is away, and has missed one rotation already; wait for it`,
    ),
  ];
}

/** Clones are outside the state, so nothing drains or moves them. */
export function strandedClones({ wanted, seen }: Situation): string[] {
  const clones = (seen.cluster?.nodes ?? []).filter(({ name }) => !wanted.nodes.some((node) => node.name === name));
  return seen.hosts.flatMap(({ name: host, isUp, guests }) => {
    const names = clones
      .filter((it) => it.isReady && guests.some(({ name }) => name === it.name))
      .map(({ name }) => name);
    const isListed = isUp && wanted.awayHosts.includes(host);
    return isListed && names.length > 0
      ? `${host} still runs ${names.join(", ")}, which you have to drain yourself`
      : [];
  });
}
