// The plan: one pure function from the settings, what is remembered and what is seen, to a step for each node.
import { isUpgrade, ONE_MINOR_AT_A_TIME, parseVersion, releaseBefore } from "../settings/versions";
import { planAddons } from "./addons";
import { planAutoscaled } from "./autoscaled";
import { awayRefusals, migrationTargets, planAway, planReturn, strandedClones } from "./away";
import { isOnlyRotation } from "./credentials";
import { departuresOf } from "./departures";
import { CORDONED, diagnose, type Diagnosis, keepsLargerDisk } from "./diagnosis";
import { lockRefusals, withBackupWait } from "./locks";
import { deletionsOf } from "./objects";
import { planVolumes } from "./proxmox-volumes";
import { planRebuilds } from "./rebuilds";
import { planReinstalls } from "./releases";
import { planRotation } from "./rotation";
import { type Blockers, blockersOf, isDown, isUpgraded, NEVER_EMPTY, remedyFor } from "./safety";
import { type ClusterView, hasTried, type Situation } from "./situation";
import { type Action, type PlanPart, type RunPlan, type Step, stepFor } from "./steps";
import { locateClones, locateNode } from "./topology";
import { planUpkeep } from "./upkeep";
import { volumesHeldBy } from "./volumes";
import type { Work } from "./work";

export function makePlan(situation: Situation): RunPlan {
  const { wanted, seen } = situation;
  const nodes = wanted.nodes.map((node) => diagnose(node, situation));
  const targets = migrationTargets(nodes, situation);
  const blockers = blockersOf(nodes, targets, situation);
  const larger = nodes.filter(keepsLargerDisk).map(({ node }) => node.name);

  const parts: PlanPart[] = [
    { refusals: [...versionRefusals(nodes, situation), ...lostServers(nodes, blockers.isApiLost, situation)] },
    ...nodes.flatMap((it) =>
      it.condition === "away"
        ? planAway(it, targets[it.node.key], blockers, situation)
        : [planNode(it, blockers, situation), planReturn(it, situation)],
    ),
    {
      steps: locateClones(situation),
      refusals: awayRefusals(nodes, blockers, situation),
      warnings: strandedClones(situation),
    },
    ...planUpkeep(nodes, blockers, situation),
    planRotation(nodes, situation),
    ...planRebuilds(nodes, blockers, situation),
    departuresOf(blockers, situation),
    ...(seen.cluster ? planCluster(nodes, seen.cluster, situation) : []),
    larger.length > 0
      ? { warnings: [`${larger.join(", ")}: a disk is larger than the settings say, and keeps its size`] }
      : {},
  ];
  const steps = parts.flatMap((part) => part.steps ?? []);
  const left = parts.flatMap((part) => part.left ?? []);
  const waiting = { about: "waiting too", name: "the template and the add-ons", why: "they follow the nodes" };
  return {
    steps: steps.map((step) => withBackupWait(step, situation)),
    objects: parts.flatMap((part) => part.objects ?? []),
    left,
    refusals: [...parts.flatMap((part) => part.refusals ?? []), ...steps.flatMap((it) => lockRefusals(it, situation))],
    warnings: parts.flatMap((part) => part.warnings ?? []),
    notes: [...parts.flatMap((part) => part.notes ?? []), ...(left.some((it) => it.holdsTheRest) ? [waiting] : [])],
  };
}

/** All that only the cluster's API can tell. */
function planCluster(nodes: Diagnosis[], cluster: ClusterView, situation: Situation): PlanPart[] {
  const parts: PlanPart[] = [
    deletionsOf(situation.wanted, cluster),
    planAddons(nodes, cluster, situation),
    planReinstalls(situation.wanted, cluster),
    planAutoscaled(cluster, situation),
    ...planVolumes(nodes, cluster, situation),
  ];
  const patches = parts.flatMap(({ objects = [] }) => objects.flatMap((change) => change.patches ?? []));
  const admin = nodes.find(({ node }) => node.name === cluster.adminServer)!;
  return [...parts, { steps: patches.length > 0 ? [{ ...stepFor(admin, "patchObjects"), patches }] : [] }];
}

function planNode(diagnosis: Diagnosis, blockers: Blockers, situation: Situation): PlanPart {
  const { node, condition, report, kubeNode, inPlace, labels, restart, reboot, needsRebuild } = diagnosis;
  const { key, name, role } = node;
  const [steps, left]: [Step[], RunPlan["left"]] = [[], []];
  const add = (work: Work, action?: Action, reasons: string[] = [], more: Partial<Step> = {}): void =>
    void steps.push({ ...stepFor(diagnosis, work, action, reasons), atOnce: blockers.lanes(node), ...more });
  const leave = (why: string, holdsTheRest: boolean): void => void left.push({ name, why, holdsTheRest });

  const remedy = remedyFor(diagnosis, blockers.isRecovery, situation);
  if (needsRebuild && condition !== "ready" && condition !== "evicted" && !remedy) return {};
  if (condition === "new" || condition === "evicted") {
    const held = blockers.joining(diagnosis);
    if (held) return { left: [{ name, why: `it has not joined, since ${held}` }] };
    // Its Node, and a server's place in etcd, may be those of an earlier machine.
    const { cluster } = situation.seen;
    const isRegistered = cluster && (kubeNode ?? cluster.etcdMembers.includes(name));
    if (isRegistered && (condition === "evicted" || !report?.installed)) add("removeDeadNode");
    add("join", ...joiningInWords(diagnosis, situation));
    if (situation.wanted.hasServers) add("label");
    return { steps: [...steps, ...locateNode(diagnosis, true, situation)] };
  }

  // A rebuild brings the new hardware along. But an upgrade or a token must reach the servers in their order.
  const disruption = needsRebuild && restart.length === 0 ? [] : [...reboot, ...restart];
  const held = blockers.restarting(diagnosis);
  const rolls = disruption.length > 0 && !held;
  const patch = diagnosis.needsPatch && !isDown(diagnosis, remedy) ? [`patch ${situation.wanted.patch!.text}`] : [];
  const reboots = reboot.length > 0 || diagnosis.rebootsItself || (patch.length > 0 && report!.asksForReboot);
  const drains = reboots ? "drain and reboot" : isOnlyRotation(disruption) ? "restart" : "drain and restart";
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
    add("label", "update in place", [...labels, ...(isCordoned ? ["uncordon"] : [])], {
      uncordons: Boolean(isCordoned),
    });
  const member = situation.members.find((other) => other.key === key && other.identity === node.identity);
  if (member && member.host !== node.host && !node.nextBuild && !hasTried(situation, name, "notice"))
    add("notice", "update in place", [`it has migrated to ${node.host}, and stays there`]);

  // Once the servers have a new token, only that one lets a clone in.
  const lacksEdit = restart.some((edit) => role === "server" || edit !== "token");
  const lacksVersion =
    role === "server" && Boolean(kubeNode?.version) && kubeNode!.version !== situation.wanted.version;
  if (isDown(diagnosis, remedy)) leave(troubleOf(diagnosis, situation), lacksVersion);
  else if (disruption.length > 0 && held) leave(`${disruption.join(", ")} must wait, since ${held}`, lacksEdit);
  const fixes = rolls ? "" : report?.unrecorded?.pendingFixes.join(", ");
  const notes = fixes ? [{ about: "mended at the next restart", name, why: fixes }] : [];
  return { steps: [...steps, ...locateNode(diagnosis, false, situation)], left, notes };
}

function joiningInWords(
  { node, condition, kubeNode, report }: Diagnosis,
  { members, seen }: Situation,
): [Action, string[]] {
  if (condition === "evicted") return ["start", ["it joins etcd again"]];
  const hadMachine = members.some(({ key, identity }) => key === node.key && identity !== node.identity);
  if (!hadMachine && !(kubeNode && !report?.installed)) return ["create", []];
  const lost = seen.cluster ? volumesHeldBy(node.name, seen.cluster, [node.name]).map(({ name }) => name) : [];
  return ["rebuild", ["its VM is gone", ...(lost.length > 0 ? [`and with it the data of ${lost.join(" and ")}`] : [])]];
}

function troubleOf({ node, condition }: Diagnosis, { seen, progress }: Situation): string {
  const answer = seen.reports[node.name];
  const told = condition === "silent" && typeof answer === "string" ? answer : progress.failures[node.name];
  const cause = told?.replace(`${node.name}: `, "");
  if (condition === "silent") return `its VM runs, but ${cause}; look at its console`;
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
  const ofServers = nodes.flatMap(({ node, report }) => (node.role === "server" && report?.installed?.version) || []);
  const first = ofServers.includes(wanted.version)
    ? undefined
    : ofServers.map((it) => releaseBefore(it, wanted.version)).find(Boolean);
  if (first)
    return [
      `kubernetes.version is ${wanted.versionSetting}: its etcd cannot follow the present one; upgrade to ${first} or a later patch first`,
    ];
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
