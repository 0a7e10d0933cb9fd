// The zone and region labels of every Node, clones included.
import { REGION, ZONE, zoneOf } from "../settings/zones";
import type { Diagnosis } from "./diagnosis";
import type { Situation } from "./situation";
import { type Step, stepFor } from "./steps";

/** A zone that names no host is the user's, and so is any region that is there. */
function missingLabels(
  host: string,
  { has, given }: { has: Record<string, string>; given: string[] },
  { wanted, seen }: Situation,
): Record<string, string> {
  const zone = zoneOf(host);
  const isOurs = has[ZONE] === undefined || seen.hosts.some(({ name }) => zoneOf(name) === has[ZONE]);
  return {
    ...(!given.includes(ZONE) && isOurs && has[ZONE] !== zone && { [ZONE]: zone }),
    ...(!given.includes(REGION) && has[REGION] === undefined && { [REGION]: wanted.region }),
  };
}

const inWords = (labels: Record<string, string>): string[] =>
  Object.keys(labels).length > 1 ? ["zone and region labels"] : [ZONE in labels ? "zone label" : "region label"];

/** For a node that joins, it is a part of that step. */
export function locateNode(diagnosis: Diagnosis, isJoining: boolean, situation: Situation): Step[] {
  const { node, machine, kubeNode } = diagnosis;
  if (!situation.wanted.hasServers || (!isJoining && !(situation.seen.cluster && kubeNode))) return [];
  const state = { has: isJoining ? {} : kubeNode!.labels, given: Object.keys(node.labels) };
  const labels = missingLabels(machine?.host ?? node.host, state, situation);
  if (Object.keys(labels).length === 0) return [];
  return [
    { ...stepFor(diagnosis, "labelTopology", isJoining ? undefined : "update in place", inWords(labels)), labels },
  ];
}

/** A clone's Node has the name of its VM. */
export function locateClones(situation: Situation): Step[] {
  const { wanted, seen, members } = situation;
  const fixed = new Set([...wanted.nodes, ...members, ...Object.values(seen.machines)].map(({ name }) => name));
  return (seen.cluster?.nodes ?? []).flatMap(({ name, labels: has }): Step[] => {
    const hosts = fixed.has(name) ? [] : seen.hosts.filter(({ guests }) => guests.some((guest) => guest.name === name));
    const labels =
      hosts.length === 1 ? missingLabels(hosts[0]!.name, { has, given: wanted.cloneLabels }, situation) : {};
    if (Object.keys(labels).length === 0) return [];
    const who = { key: name, name, role: "worker", group: "workerTemplate", atOnce: 1 } as const;
    return [{ ...who, work: "labelTopology", action: "update in place", reasons: inWords(labels), labels }];
  });
}
