import { ageInWords } from "../components/backup/catalog";
import { API_PORT } from "../components/distribution/contract";
import { type Condition, type Diagnosis, imageOf } from "../components/plan/diagnosis";
import type { Situation } from "../components/plan/situation";
import { type Coverage, coverageInWords, coverageOf } from "./coverage";
import { Kube } from "./kube";
import { observeNodes } from "./observe";
import type { StackFlags } from "./pulumi";
import { findSnapshots, type Snapshot } from "./snapshot";
import { nodeNamed, readCluster, type StoredCluster } from "./stored-cluster";
import { printJson, table } from "./table";
import { UsageError } from "./usage-error";
import { volumesInWords, volumesOf, type VolumeStatus } from "./volumes";

interface NodeStatus {
  name: string;
  role: string;
  host: string;
  address: string;
  version: string | null;
  image: string;
  olderImage: boolean;
  ready: boolean;
  state: string;
  /** Null when the node does not answer. */
  pendingReboot: boolean | null;
}

interface Status {
  nodes: NodeStatus[];
  volumes: VolumeStatus[];
  backup: Coverage;
  etcd: { members: number; healthy: number } | null;
  lastSnapshot: Snapshot | null;
  certificates: { holder: string; ageDays: number; daysLeft: number }[];
}

const STATES: Record<Condition, string> = {
  ready: "Ready",
  away: "away",
  reimaged: "half rebuilt",
  new: "not joined",
  off: "off",
  silent: "no answer",
  evicted: "out of etcd",
  stopped: "service stopped",
  unregistered: "not registered",
  notReady: "NotReady",
  unknown: "unknown",
};

const HOUR = 3_600_000;

export async function status(flags: StackFlags & { json?: boolean }): Promise<number> {
  const cluster = await readCluster(flags);
  if (!cluster.rollout)
    throw new UsageError("no `pulumi up` has finished yet; `kubestead logs <node>` tells how far one got");
  const { situation, nodes } = await observeNodes(cluster.rollout);
  const servers = nodes.filter(({ node }) => node.role === "server");
  const answering = servers.filter(({ report }) => report?.isApiReady).map(({ node }) => nodeNamed(cluster, node.name));
  const members = servers.filter(({ node }) => situation.seen.cluster?.etcdMembers.includes(node.name) ?? true);
  const [{ snapshots }, volumes, certificates, backup] = await Promise.all([
    findSnapshots(cluster, answering),
    volumesOf(situation.seen, cluster.access.proxmox),
    certificatesOf(cluster, answering),
    coverageOf(cluster.backup, situation.seen.cluster),
  ]);
  const found: Status = {
    nodes: nodes.map((diagnosis) => nodeStatus(diagnosis, cluster, situation)),
    volumes,
    backup,
    etcd: servers.length > 0 ? { members: members.length, healthy: answering.length } : null,
    // One whose upload has failed is still on the server's disk.
    lastSnapshot: snapshots.findLast(({ node }) => !(node && cluster.summary.backup?.hasBucket)) ?? null,
    certificates,
  };
  if (flags.json) printJson(found);
  else console.log(inWords(found));
  const isNodeDown = found.nodes.some(({ ready, state }) => !ready && state !== STATES.away);
  return Number(isNodeDown || volumes.some(({ diskExists }) => diskExists === false));
}

function nodeStatus(diagnosis: Diagnosis, { rollout }: StoredCluster, { wanted }: Situation): NodeStatus {
  const { node, machine, report, kubeNode, condition } = diagnosis;
  const image = imageOf(diagnosis);
  const isHostDown = machine?.isOutOfReach && !wanted.awayHosts.includes(machine.host!);
  return {
    name: node.name,
    role: node.role,
    host: machine?.host ?? node.host,
    address: rollout!.logins[node.name]!.address,
    version: report?.installed?.version ?? kubeNode?.version ?? null,
    image,
    olderImage: image !== node.image.wanted,
    ready: condition === "ready",
    state: !machine
      ? "no VM"
      : isHostDown
        ? "host down"
        : STATES[condition] + (condition === "ready" && kubeNode?.isCordoned ? ", cordoned" : ""),
    pendingReboot: report?.asksForReboot ?? null,
  };
}

async function certificatesOf(
  { kubeconfig }: StoredCluster,
  servers: { name: string; address: string }[],
): Promise<Status["certificates"]> {
  if (!kubeconfig) return [];
  const kube = new Kube(kubeconfig);
  // The API may be out of reach from here, as behind a bastion. The kubeconfig's own are known all the same.
  await Promise.allSettled(servers.map(({ address }) => kube.send("GET", `https://${address}:${API_PORT}/readyz`)));
  const days = (from: number, to: number): number => Math.floor((to - from) / (24 * HOUR));
  return [...kube.certificates].map(([holder, { validFrom, validTo }]) => ({
    holder: servers.find(({ address }) => holder === `${address}:${API_PORT}`)?.name ?? holder,
    ageDays: days(Date.parse(validFrom), Date.now()),
    daysLeft: days(Date.now(), Date.parse(validTo)),
  }));
}

function inWords({ nodes, volumes, backup, etcd, lastSnapshot, certificates }: Status): string {
  const rows = nodes.map(({ name, host, address, version, image, olderImage, state, pendingReboot }) => [
    ...[name, host, address, version ?? "-", `${image}${olderImage ? " (older)" : ""}`, state],
    pendingReboot ? "pending" : "-",
  ]);
  const ofNodes = table([["NODE", "HOST", "ADDRESS", "VERSION", "IMAGE", "STATE", "REBOOT"], ...rows]);
  if (!etcd) return ofNodes;
  const hours = lastSnapshot && ((Date.now() - Date.parse(lastSnapshot.createdAt)) / HOUR).toFixed(1);
  const facts = [
    ["etcd", `${etcd.healthy} of ${etcd.members} members healthy`],
    ["Last snapshot", lastSnapshot ? `${lastSnapshot.name}, ${hours} hours old` : "none"],
    ...(backup.isOn
      ? [
          [
            "Last whole backup",
            backup.lastWhole ? `${backup.lastWhole.id}, ${ageInWords(backup.lastWhole.time)} old` : "none",
          ],
        ]
      : []),
    ...certificates.map(({ holder, ageDays, daysLeft }) => [
      "Certificate",
      `${holder}: ${ageDays} days old, ${daysLeft} left`,
    ]),
  ];
  return [ofNodes, ...volumesInWords(volumes), ...coverageInWords(backup), table(facts)].join("\n\n");
}
