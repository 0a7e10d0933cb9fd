// How one node is, and how it differs from what is wanted.
import { type FixedAtBoot, type ObservedMachine, type Shape, slotOn } from "../hypervisor/control";
import { deviceEdits } from "../hypervisor/devices";
import { isRaised } from "../ledger/machine-records";
import { rotationEdits } from "./credentials";
import type { Digests, KubeNode, NodeReport, Situation, WantedNode } from "./situation";

/**
 * away: its host is out of service. new: it has yet to join. off: its VM is. silent: its VM runs, and SSH does not answer.
 * evicted: a server that etcd has let go. stopped: its service is. unregistered: the cluster does not hear of it.
 * reimaged: a rebuild has begun, and the new system has not joined. unknown: it looks well, and no API can confirm that.
 */
export type Condition =
  | "away"
  | "reimaged"
  | "new"
  | "off"
  | "silent"
  | "evicted"
  | "stopped"
  | "unregistered"
  | "notReady"
  | "unknown"
  | "ready";

export interface Diagnosis {
  node: WantedNode;
  condition: Condition;
  machine?: ObservedMachine;
  report?: NodeReport;
  kubeNode?: KubeNode;
  /** The differences in words, by what each takes. */
  inPlace: string[];
  labels: string[];
  restart: string[];
  reboot: string[];
  /** A command among `restart` reboots it. */
  rebootsItself?: boolean;
  /** Its packages have yet to be upgraded for `maintenance.patch`. */
  needsPatch: boolean;
  /** `maintenance.rebuild` asks for a new system on it. */
  needsRebuild: boolean;
}

export const CORDONED = "kubestead.io/cordoned";
export const OUR_LABELS = "kubestead.io/labels";
export const OUR_TAINTS = "kubestead.io/taints";

export function diagnose(node: WantedNode, situation: Situation): Diagnosis {
  const { machines, reports, cluster } = situation.seen;
  const [machine, answer] = [machines[node.key], reports[node.name]];
  const report = typeof answer === "object" ? answer : undefined;
  const kubeNode = cluster?.nodes.find(({ name }) => name === node.name) ?? report?.ownNode ?? undefined;
  const found = { node, machine, report, kubeNode };
  const condition = conditionOf(found, situation);
  // A rebuild counts as done once the new system has joined.
  const made = (condition === "reimaged" ? undefined : machine?.rebuild?.build) ?? machine?.build;
  const needsRebuild = machine !== undefined && node.nextBuild !== undefined && isRaised(made, node.nextBuild);
  if (["new", "away", "reimaged"].includes(condition) || !machine || !report)
    return { ...found, condition, needsRebuild, inPlace: [], labels: [], restart: [], reboot: [], needsPatch: false };

  const { applied, unrecorded } = report;
  // Hardware that differs for another reason, such as a transform or an edit by hand, stays as it is.
  const isHardwareEdited = unrecorded?.isHardwareEdited ?? applied!.hardware !== node.applied.hardware;
  const hardware = [
    ...(isHardwareEdited ? hardwareEdits(machine, node.shape) : []),
    ...deviceEdits(machine, node.shape),
  ];
  // The guest grows its root file system as it boots.
  const before = applied?.beforeReboot;
  const isDiskUnused = before?.bootId === report.bootId && before.disk < machine.disks[machine.bootSlot]!;
  const ofHardware = hardware.length === 0 && isDiskUnused ? ["its file system has yet to grow"] : hardware;
  // A system that is about to go needs no patch.
  const patch = needsRebuild ? undefined : situation.wanted.patch;
  const inPlace = [
    ...(applied
      ? differing({ ...applied.inPlace, ...applied.details }, { ...node.applied.inPlace, ...node.applied.details })
      : unrecorded!.inPlace),
    ...(report.backsUp && !node.applied.inPlace.backup ? ["no more backups"] : []),
    ...(report.hasFirewall && !node.applied.inPlace.firewall ? ["no more firewall"] : []),
    // The provider writes a clone's notes again when it takes up a VM that state had lost.
    ...(machine.isUnprovisioned ? ["its notes"] : []),
  ];
  // One script makes all edits in place, so they all wait for the drain.
  const rebootsItself = inPlace.some((name) => node.rebootsFor.includes(name));
  return {
    ...found,
    condition,
    needsRebuild,
    rebootsItself,
    needsPatch: patch !== undefined && !report.patches.includes(patch.digest),
    inPlace: rebootsItself ? [] : inPlace,
    labels: cluster && kubeNode ? labelEdits(node, kubeNode) : [],
    restart: [...restartEdits(node, report, situation), ...(rebootsItself ? inPlace : [])],
    reboot: [...ofHardware, ...(patch && report.owesRebootFor === patch.digest ? [`patch ${patch.text}`] : [])],
  };
}

type Found = Pick<Diagnosis, "node" | "machine" | "report" | "kubeNode">;

function conditionOf({ node, machine, report, kubeNode }: Found, { wanted, seen }: Situation): Condition {
  if (machine?.host && wanted.awayHosts.includes(machine.host)) return "away";
  if (!machine || (machine.isUnprovisioned && !report?.hasJoined)) return "new";
  if (machine.rebuild && (!machine.rebuild.contact || report?.hasJoined === false)) return "reimaged";
  if (!machine.isRunning) return "off";
  if (!report) return "silent";
  if (!report.hasJoined || !(report.applied ?? report.unrecorded)) return "new";
  const isApiDown = node.role === "server" && !report.isApiReady;
  if (isApiDown && seen.cluster?.etcdMembers.includes(node.name) === false) return "evicted";
  if (report.service === "stopped") return "stopped";
  if (isApiDown || report.service === "starting") return "notReady";
  if (!seen.cluster && report.ownNode === undefined) return wanted.hasServers ? "unknown" : "notReady";
  if (!kubeNode || kubeNode.hasMissedRestore) return "unregistered";
  // The boot id tells this boot's report from one left by an earlier boot.
  return kubeNode.isReady && kubeNode.bootId === report.bootId ? "ready" : "notReady";
}

function differing(applied: Digests, wanted: Digests): string[] {
  return Object.keys(wanted).filter((name) => applied[name] !== wanted[name]);
}

/** These take a restart although none of the service's files shows them. */
const IN_NO_FILE = ["proxy", "trustedCas", "networks"];

/** A restart takes both an edited setting and a file that differs, so a release that rewords a file causes none. */
function restartEdits(node: WantedNode, report: NodeReport, situation: Situation): string[] {
  const { wanted } = situation;
  const { installed, applied, unrecorded, files } = report;
  const edits = [
    ...(installed && installed.version !== wanted.version ? [`${installed.version} to ${wanted.version}`] : []),
    ...(files === node.files ? [] : applied ? differing(applied.restart, node.applied.restart) : unrecorded!.restart),
    ...IN_NO_FILE.filter((name) => applied?.restart[name] !== node.applied.restart[name]),
    ...rotationEdits(report, situation),
  ];
  return edits.length === 0 && report.owesRestart ? ["an edit stopped half-way"] : [...new Set(edits)];
}

export function hardwareEdits(machine: ObservedMachine, { hardware, disks }: Shape): string[] {
  const inWords = (field: keyof FixedAtBoot, value: unknown): string =>
    field === "memory" ? memoryInWords(Number(value)) : String(value) || "none";
  const fields = (["cores", "sockets", "memory", "cpuType", "pci"] as const)
    .filter((field) => machine.hardware[field] !== hardware[field])
    .map((field) => `${field} ${inWords(field, machine.hardware[field])} to ${inWords(field, hardware[field])}`);
  const growth = disks.flatMap((disk) => {
    const { slot, size } = disk;
    const present = machine.disks[slotOn(machine, disk)];
    if (present === undefined) return `a further disk of ${size}G`;
    return present < size ? `${slot ? "extra disk" : "disk"} ${present}G to ${size}G` : [];
  });
  const edits = [...fields, ...growth];
  return edits.length === 0 && machine.hardware.digest !== hardware.digest ? ["hardware"] : edits;
}

function memoryInWords(mib: number): string {
  return mib % 1024 === 0 ? `${mib / 1024}G` : `${mib}M`;
}

function labelEdits({ labels, taints }: WantedNode, { annotations, ...has }: KubeNode): string[] {
  const areLabelsSet =
    (annotations[OUR_LABELS] ?? "") === Object.keys(labels).sort().join(" ") &&
    Object.entries(labels).every(([key, value]) => has.labels[key] === value);
  const areTaintsSet =
    (annotations[OUR_TAINTS] ?? "") === taints.join(" ") && taints.every((taint) => has.taints.includes(taint));
  return [...(areLabelsSet ? [] : ["labels"]), ...(areTaintsSet ? [] : ["taints"])];
}

/** A disk never shrinks, so settings that are taken back leave it larger than they say. */
export function keepsLargerDisk({ machine, node, needsRebuild }: Diagnosis): boolean {
  return (
    !needsRebuild &&
    node.shape.disks.some((disk) => machine && (machine.disks[slotOn(machine, disk)] ?? 0) >= disk.size + 1)
  );
}

/** The label of the image that its system was made from. */
export function imageOf({ machine, node }: Diagnosis): string {
  return machine?.build?.image ?? node.image.made;
}
