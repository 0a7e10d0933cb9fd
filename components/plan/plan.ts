// The plan: one pure function from the settings, what is remembered and what is seen, to a step for each node.
import { isUpgrade, ONE_MINOR_AT_A_TIME, parseVersion } from "../settings/versions";
import { planAddons } from "./addons";
import { awayRefusals, migrationTargets, planAway, planReturn, strandedClones } from "./away";
import { departuresOf } from "./departures";
import { CORDONED, diagnose, type Diagnosis, keepsLargerDisk } from "./diagnosis";
import { deletionsOf } from "./objects";
import { planRebuilds } from "./rebuilds";
import { type Holds, holdsOf, isDown, isUpForRebuild, isUpgraded, NEVER_EMPTY, remedyFor } from "./safety";
import type { Situation } from "./situation";
import { type Action, type PlanPart, type RunPlan, type Step, stepFor, type Work } from "./steps";
import { locateClones, locateNode } from "./topology";
import { volumesHeldBy } from "./volumes";

export function makePlan(situation: Situation): RunPlan {
  const { wanted, seen } = situation;
  const nodes = wanted.nodes.map((node) => diagnose(node, situation));
  const targets = migrationTargets(nodes, situation);
  const holds = holdsOf(nodes, targets, situation);
  const larger = nodes.filter(keepsLargerDisk).map(({ node }) => node.name);

  const parts: PlanPart[] = [
    { refusals: [...versionRefusals(nodes, situation), ...lostServers(nodes, holds.isApiLost, situation)] },
    ...nodes.flatMap((it) =>
      it.condition === "away"
        ? planAway(it, targets[it.node.key], holds, situation)
        : [planNode(it, holds, situation), planReturn(it, situation)],
    ),
    {
      steps: locateClones(situation),
      refusals: awayRefusals(nodes, holds, situation),
      warnings: strandedClones(situation),
    },
    ...planRebuilds(nodes, holds, situation),
    departuresOf(holds, situation),
    ...(seen.cluster ? [deletionsOf(wanted, seen.cluster), planAddons(nodes, seen.cluster, situation)] : []),
    larger.length > 0
      ? { warnings: [`${larger.join(", ")}: a disk is larger than the settings say, and keeps its size`] }
      : {},
  ];
  return {
    steps: parts.flatMap((part) => part.steps ?? []),
    deletions: parts.flatMap((part) => part.deletions ?? []),
    left: parts.flatMap((part) => part.left ?? []),
    refusals: parts.flatMap((part) => part.refusals ?? []),
    warnings: parts.flatMap((part) => part.warnings ?? []),
    notes: parts.flatMap((part) => part.notes ?? []),
  };
}

function planNode(diagnosis: Diagnosis, holds: Holds, situation: Situation): PlanPart {
  const { node, condition, report, kubeNode, inPlace, labels, restart, reboot, isDue } = diagnosis;
  const { key, name, role } = node;
  const [steps, left]: [Step[], RunPlan["left"]] = [[], []];
  const add = (work: Work, action?: Action, reasons: string[] = [], more: Partial<Step> = {}): void =>
    void steps.push({ ...stepFor(diagnosis, work, action, reasons), atOnce: holds.lanes(node), ...more });
  const leave = (why: string): void => void left.push({ name, why });

  const remedy = remedyFor(diagnosis, holds.isRecovery, situation);
  if (isUpForRebuild(diagnosis, situation) && condition !== "ready" && !remedy) return {};
  if (condition === "new" || condition === "evicted") {
    const held = holds.joining(diagnosis);
    if (held) return { left: [{ name, why: `it has not joined, since ${held}` }] };
    // Its Node, and a server's place in etcd, may be those of an earlier machine.
    const { cluster } = situation.seen;
    const isRegistered = cluster && (kubeNode ?? cluster.etcdMembers.includes(name));
    if (isRegistered && (condition === "evicted" || !report?.installed)) add("strikeOff");
    add("join", ...joiningInWords(diagnosis, situation));
    if (situation.wanted.hasServers) add("label");
    return { steps: [...steps, ...locateNode(diagnosis, true, situation)] };
  }

  // Its successor has the new hardware from the start. But an upgrade or a token must reach the servers in their order.
  const disruption = isDue && restart.length === 0 ? [] : [...reboot, ...restart];
  const held = holds.restarting(diagnosis);
  const rolls = disruption.length > 0 && !held;
  const patch = diagnosis.needsPatch && !isDown(diagnosis, remedy) ? [`patch ${situation.wanted.patch!.text}`] : [];
  const reboots = reboot.length > 0 || diagnosis.rebootsItself || (patch.length > 0 && report!.asksForReboot);
  const drains = reboots ? "drain and reboot" : "drain and restart";
  if (remedy && remedy.work !== "repair") add(remedy.work, remedy.action, remedy.reasons);
  const isOnlyServer = role === "server" && situation.wanted.nodes[1]?.role !== "server";
  const outage = isOnlyServer ? ["the only server will be away, and the API with it"] : [];
  if (rolls)
    add(remedy?.work === "repair" ? "repair" : "roll", drains, [...disruption, ...patch, ...inPlace, ...outage]);
  else if (inPlace.length > 0) add("update", "update in place", inPlace);
  if (!rolls && patch.length > 0) {
    if (held) add("patch", "update in place", patch, { isHeld: true });
    else if (reboots) add("patch", drains, [...patch, ...outage]);
    else add("patch", "update in place", [...patch, "then a drain and reboot if its packages ask for one"]);
  }

  const isCordoned = !rolls && condition === "ready" && situation.seen.cluster && kubeNode?.annotations[CORDONED];
  if (labels.length > 0 || isCordoned)
    add("label", "update in place", [...labels, ...(isCordoned ? ["uncordon"] : [])]);
  const member = situation.members.find((other) => other.key === key && other.identity === node.identity);
  if (member && member.host !== node.host && !situation.progress.tried.includes(`${name} notice`))
    add("notice", "update in place", [`it has migrated to ${node.host}, and stays there`]);

  if (isDown(diagnosis, remedy)) leave(troubleOf(diagnosis, situation));
  else if (disruption.length > 0 && held) leave(`${disruption.join(", ")} must wait, since ${held}`);
  const isMendPending = report && !report.applied && !rolls && node.mends.length > 0;
  const notes = isMendPending ? [{ about: "mended at the next restart", name, why: node.mends.join(", ") }] : [];
  return { steps: [...steps, ...locateNode(diagnosis, false, situation)], left, notes };
}

function joiningInWords(
  { node, condition, kubeNode, report }: Diagnosis,
  { members, seen }: Situation,
): [Action, string[]] {
  if (condition === "evicted") return ["start", ["it joins etcd again"]];
  const hadMachine = members.some(({ key, identity }) => key === node.key && identity !== node.identity);
  if (!hadMachine && !(kubeNode && !report?.installed)) return ["create", []];
  const lost = seen.cluster ? volumesHeldBy(node.name, seen.cluster, [node.name]) : [];
  return ["rebuild", ["its VM is gone", ...(lost.length > 0 ? [`and with it the data of ${lost.join(" and ")}`] : [])]];
}

function troubleOf({ node, condition }: Diagnosis, { seen, progress }: Situation): string {
  const answer = seen.reports[node.name];
  const told = condition === "silent" && typeof answer === "string" ? answer : progress.failures[node.name];
  const cause = told?.replace(`${node.name}: `, "");
  if (condition === "silent") return `its VM runs, but ${cause}; look at its console, and reset or delete the VM`;
  return `it is not Ready${cause ? `, and ${cause}` : ""}`;
}

const MOST_MINORS_BEHIND = 3;

/** An upgrade that has reached a node is finished, and none leaves a clone further behind than Kubernetes allows. */
function versionRefusals(nodes: Diagnosis[], situation: Situation): string[] {
  const { wanted, seen } = situation;
  const running = nodes.flatMap(
    ({ report, condition, kubeNode }) =>
      (condition === "away" ? kubeNode?.version : report?.hasJoined && report.installed?.version) || [],
  );
  const from = running.find((version) => !isUpgrade(version, wanted.version));
  if (from) return [`kubernetes.version would go from ${from} to ${wanted.versionSetting}: ${ONE_MINOR_AT_A_TIME}`];
  if (!nodes.some((it) => it.node.role === "server" && isUpgraded(it, situation))) return [];
  return (seen.cluster?.nodes ?? [])
    .filter(
      ({ version }) => version && parseVersion(wanted.version).minor - parseVersion(version).minor > MOST_MINORS_BEHIND,
    )
    .map(
      ({ name, version }) =>
        `the clone ${name} runs ${version}, more than three minor versions behind; replace it first`,
    );
}

function lostServers(nodes: Diagnosis[], isApiLost: boolean, { members }: Situation): string[] {
  const lost = nodes.filter(
    ({ node, condition }) =>
      node.role === "server" && condition === "new" && members.some(({ key }) => key === node.key),
  );
  return isApiLost && lost.length > 0 ? [`${lost.map(({ node }) => node.name).join(", ")}: ${NEVER_EMPTY}`] : [];
}
