// What a node sees to by itself, and a run makes up for where it has not: its certificates, and the API's address.
import type { Diagnosis } from "./diagnosis";
import { type Blockers, isServerKey } from "./safety";
import { hasTried, type Situation } from "./situation";
import { type PlanPart, stepFor } from "./steps";

export function planUpkeep(nodes: Diagnosis[], blockers: Blockers, situation: Situation): PlanPart[] {
  const answering = nodes.filter(({ report, condition }) => report?.hasJoined && condition !== "away");
  const { cluster, machines, reports } = situation.seen;
  const servers = Object.values(machines).filter(({ key, isRunning }) => isServerKey(key) && isRunning);
  // A server that does not answer may be the one that has it. So may one that is to go, which is not asked.
  const isAddressLost =
    cluster !== undefined &&
    servers.map(({ name }) => reports[name]).every((it) => typeof it === "object" && it.apiAddress !== "held");
  return answering.flatMap((it) => [
    planRenewal(it, blockers, situation),
    planKeepalived(it, isAddressLost, situation),
  ]);
}

/** Those that have expired are a remedy's business. */
function planRenewal(diagnosis: Diagnosis, blockers: Blockers, situation: Situation): PlanPart {
  const { node, report, condition } = diagnosis;
  if (report!.certificates?.state !== "due" || condition !== "ready" || hasTried(situation, node.name, "renew"))
    return {};
  if (node.role === "server" && blockers.isServerDown) return {};
  return {
    steps: [stepFor(diagnosis, "renew", "update in place", ["new certificates, for which its service restarts"])],
  };
}

function planKeepalived(diagnosis: Diagnosis, isAddressLost: boolean, situation: Situation): PlanPart {
  const { node, report } = diagnosis;
  const state = situation.wanted.hasApiAddress ? report!.apiAddress : undefined;
  if (state !== "stopped" && !(state && isAddressLost)) return {};
  const why = state === "stopped" ? "keepalived has stopped" : "no server holds kubernetes.apiAddress";
  if (hasTried(situation, node.name, "startKeepalived"))
    return { left: [{ name: node.name, why: situation.progress.failures[node.name] ?? why }] };
  return { steps: [stepFor(diagnosis, "startKeepalived", "start", [why])] };
}
