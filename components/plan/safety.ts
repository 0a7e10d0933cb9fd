// What may be done about a node that is unwell, and what must wait while one is down.
import type { Placement } from "../settings/placement";
import { CLIENT_CA } from "./credentials";
import type { Diagnosis } from "./diagnosis";
import { hasTried, type NodeReport, type Situation, type WantedNode } from "./situation";
import type { Action } from "./steps";
import type { Remedy } from "./work";

export const NEVER_EMPTY =
  "too few servers hold the cluster, and kubestead never starts an empty cluster over a lost one; bring one back, " +
  "set controlPlane.survivor if one is left, set restoreFrom or controlPlane.restore, or destroy the stack";

interface Treatment {
  work: Remedy;
  action?: Action;
  reasons?: string[];
}

/** Each is tried once in a run, and a VM that runs is never reset. */
export function remedyFor(diagnosis: Diagnosis, isRecovery: boolean, situation: Situation): Treatment | undefined {
  const { node, condition, report, restart, reboot } = diagnosis;
  const { failures } = situation.progress;
  if (canBeRebuilt(diagnosis, situation)) return undefined;
  const start = (work: Remedy, reason: string): Treatment => ({ work, action: "start", reasons: [reason] });
  // A node that is down loses nothing by a restart, and the edit may be what mends it. But no upgrade begins there.
  const isMendable = [...restart, ...reboot].length > 0 && (report!.owesRestart || !isUpgraded(diagnosis, situation));
  // A server that runs, among others that do not answer either, more likely lacks its majority.
  const lacksMajority =
    node.role === "server" &&
    Object.keys(situation.seen.machines).filter(isServerKey).length > 1 &&
    !situation.seen.cluster &&
    report?.service !== "stopped" &&
    !report?.owesRestart;
  const repair: Treatment[] = isMendable && !lacksMajority ? [{ work: "repair" }] : [];
  const wait: Treatment[] = failures[node.name]
    ? []
    : [{ work: condition === "silent" ? "awaitAnswer" : "awaitReady" }];

  // An edit that stopped half-way is the likelier cause. Otherwise the node should come back as it was.
  const revive = (reason: string): Treatment[] => [
    ...(report?.owesRestart ? repair : []),
    start("startService", reason),
    ...repair,
    ...wait,
  ];
  const byCondition: Partial<Record<Diagnosis["condition"], Treatment[]>> = {
    off: [start("powerOn", "its VM is off")],
    reimaged: diagnosis.needsRebuild
      ? []
      : [start("restoreDisks", "its rebuild is taken back, and it gets its old disks")],
    silent: wait,
    stopped: revive("its service has stopped"),
    unregistered: revive("the cluster does not hear from it"),
    notReady: [...repair, ...wait],
  };
  const recovers = isRecovery && node.role === "server" && report;
  const recovery = recovers ? [start("recover", "as the only member of etcd")] : [];
  const hasExpired = report?.certificates?.state === "expired" && !["away", "new", "evicted"].includes(condition);
  const renewal = hasExpired ? [start("renewExpired", "its certificates have expired, and are renewed")] : [];
  return [...renewal, ...recovery, ...(byCondition[condition] ?? [])].find(
    ({ work }) => !hasTried(situation, node.name, work),
  );
}

/** Then a rebuild needs no remedy first. But an upgrade waits for all nodes, and a server's rebuild for all servers. */
function canBeRebuilt({ node, needsRebuild }: Diagnosis, { wanted, seen: { cluster, reports } }: Situation): boolean {
  if (!needsRebuild || !cluster) return false;
  const isBehind = (report: NodeReport | string): boolean =>
    typeof report === "object" && (report.installed?.version ?? wanted.version) !== wanted.version;
  const isUnwell = ({ name, role }: WantedNode): boolean =>
    role === "server" && name !== node.name && cluster.nodes.some((it) => it.name === name && !it.isReady);
  return !Object.values(reports).some(isBehind) && (node.role === "worker" || !wanted.nodes.some(isUnwell));
}

/** Unwell, with nothing to try but waiting. */
export function isDown({ condition }: Diagnosis, remedy: Treatment | undefined): boolean {
  return (
    !["new", "evicted", "unknown", "ready"].includes(condition) &&
    (!remedy || remedy.work === "awaitAnswer" || remedy.work === "awaitReady")
  );
}

export function isServerKey(key: string): boolean {
  return /^server-\d+$/.test(key);
}

export function isUpgraded({ report }: Diagnosis, { wanted }: Situation): boolean {
  return report?.installed !== undefined && report.installed.version !== wanted.version;
}

/** Each gives the reason why that must wait, if it must. A node with a remedy is expected back by then. */
export interface Blockers {
  isRecovery: boolean;
  /** No server answers, and none is about to. */
  isApiLost: boolean;
  isServerDown: boolean;
  /** Or away, if it is a server. */
  isDown(diagnosis: Diagnosis): boolean;
  restarting(diagnosis: Diagnosis): string | undefined;
  joining(diagnosis: Diagnosis): string | undefined;
  rebuilding(diagnosis: Diagnosis): string | undefined;
  lanes(node: WantedNode): number;
}

/** Whether the first server has to become etcd's only member, since the others that etcd counts will never answer. */
function mustStandAlone([first, ...others]: Diagnosis[], { wanted, members, seen, progress }: Situation): boolean {
  if (!first?.report?.hasJoined || first.report.isApiReady) return false;
  if (others.length > 0) return wanted.mayRecover && others.every(({ condition }) => condition === "new");
  // A growth that is taken back may have left a second member which cannot start. Waiting is tried first.
  const newcomers = Object.keys(seen.machines).filter((key) => isServerKey(key) && key !== first.node.key);
  const wasAlone = members.filter(({ role }) => role === "server").length === 1;
  return wasAlone && newcomers.length > 0 && first.node.name in progress.failures;
}

/** `targets`: by key, where each node that can migrate off its host goes. */
export function blockersOf(nodes: Diagnosis[], targets: Placement, situation: Situation): Blockers {
  const { wanted, seen } = situation;
  const servers = nodes.filter(({ node }) => node.role === "server");
  const [first] = servers;
  const isRecovery = mustStandAlone(servers, situation);

  const remedies = new Map(nodes.map((it) => [it, remedyFor(it, isRecovery, situation)]));
  // A worker that is away keeps no other from its edit. A server does, since etcd misses it.
  const down = nodes.filter((it) =>
    it.condition === "away" ? it.node.role === "server" && !targets[it.node.key] : isDown(it, remedies.get(it)),
  );
  const downServers = servers.filter((it) => down.includes(it));
  const isApiExpected = wanted.isStarting || servers.some((it) => !down.includes(it) && remedies.get(it));
  const isApiLost = wanted.hasServers && !seen.cluster && !isApiExpected;
  const downIn = (group: string): number => down.filter(({ node }) => node.group === group).length;

  // A worker needs the servers to have its version and its token first.
  const isUpgradeHeld = down.length > 0 && nodes.some((it) => isUpgraded(it, situation));
  const isRotationHeld =
    downServers.length > 0 && servers.some(({ restart }) => restart.includes("token") || restart.includes(CLIENT_CA));
  const forAll = (): string | undefined => {
    if (isApiLost) return "no server answers";
    if (isUpgradeHeld) return "the cluster is degraded";
    return isRotationHeld ? "a server is down" : undefined;
  };

  const otherServer = `another server is ${downServers.some(({ condition }) => condition === "away") ? "away" : "down"}`;
  const inItsGroup = ({ node }: Diagnosis): string =>
    node.role === "server" ? otherServer : "another node of its pool is down";

  function joining({ node }: Diagnosis, missing = downServers): string | undefined {
    if (node.role === "server" && isApiLost) return NEVER_EMPTY;
    // etcd takes in nobody while it is unhealthy.
    if (node.role === "server" && missing.length > 0) return otherServer;
    const isEndpointDown = node.role === "worker" && !wanted.hasApiAddress && missing.includes(first!);
    return isEndpointDown ? "workers join through the first server, which is down" : forAll();
  }

  /** One that is down goes first, and the others count on its being back by their turn. */
  function rebuilding(diagnosis: Diagnosis): string | undefined {
    if (down.includes(diagnosis))
      return joining(
        diagnosis,
        downServers.filter((it) => it !== diagnosis),
      );
    const staying = down.filter((it) => !it.needsRebuild || rebuilding(it));
    const { group, maxUnavailable } = diagnosis.node;
    if (staying.filter(({ node }) => node.group === group).length >= maxUnavailable) return inItsGroup(diagnosis);
    return joining(
      diagnosis,
      downServers.filter((it) => staying.includes(it)),
    );
  }

  return {
    isRecovery,
    isApiLost,
    isServerDown: downServers.length > 0,
    lanes: ({ group, maxUnavailable }) => Math.max(1, maxUnavailable - downIn(group)),
    restarting(diagnosis) {
      const { role, group, maxUnavailable } = diagnosis.node;
      const isRepair = remedies.get(diagnosis)?.work === "repair";
      if (isRepair && role === "server") return undefined;
      if (down.includes(diagnosis)) return "it is down";
      if (isRepair || downIn(group) < maxUnavailable) return forAll();
      return forAll() ?? inItsGroup(diagnosis);
    },
    isDown: (diagnosis) => down.includes(diagnosis),
    joining,
    rebuilding,
  };
}
