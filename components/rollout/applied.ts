// What a node records of its settings at each point of an edit.
import { deviceEdits } from "../hypervisor/devices";
import { type Diagnosis, hardwareEdits } from "../plan/diagnosis";
import type { Applied, Digests, Observation, WantedCluster } from "../plan/situation";

const UNAPPLIED: Applied = { inPlace: {}, details: {}, restart: {}, hardware: "" };

/** The VM may have been made by an earlier run, with other hardware. */
export function appliedAtJoin({ node, machine }: Diagnosis): Applied {
  const edits = machine?.identity ? [...hardwareEdits(machine, node.shape), ...deviceEdits(machine, node.shape)] : [];
  return edits.length > 0 ? { ...node.applied, hardware: "" } : node.applied;
}

/** What needs a restart or a reboot stays as it was. */
export function appliedInPlace({ node, report, restart, reboot }: Diagnosis): Applied {
  const before = report!.applied ?? UNAPPLIED;
  return {
    ...node.applied,
    ...(restart.length > 0 && { restart: before.restart }),
    ...(reboot.length > 0 && { hardware: before.hardware, beforeReboot: before.beforeReboot }),
  };
}

/** The node forgets what is about to change, so that the old settings too find work if the edit stops half-way. */
export function appliedMeanwhile({ machine, report, restart, reboot }: Diagnosis, after: Applied): Applied {
  const before = report!.applied ?? { ...after, inPlace: {}, ...(restart.length > 0 && { restart: {} }) };
  const common = (part: "inPlace" | "details" | "restart"): Digests =>
    Object.fromEntries(Object.entries(after[part]).filter(([name, value]) => before[part][name] === value));
  const now = { bootId: report!.bootId, disk: machine!.disks[machine!.bootSlot]! };
  const beforeReboot = before.beforeReboot?.bootId === now.bootId ? before.beforeReboot : now;
  return {
    inPlace: common("inPlace"),
    details: common("details"),
    restart: common("restart"),
    ...(reboot.length > 0 ? { hardware: "", beforeReboot } : { hardware: after.hardware }),
  };
}

/** A firewall lets a node in until it has gone. Under another digest meanwhile, it is set up again after that. */
export function whileNodesDepart(wanted: WantedCluster, { machines, cluster }: Observation): WantedCluster {
  const isDeparting = ({ key, name }: { key: string; name: string }): boolean =>
    !wanted.nodes.some((node) => node.key === key) && (cluster?.nodes.some((node) => node.name === name) ?? true);
  if (!wanted.nodes[0]?.applied.inPlace.firewall || !Object.values(machines).some(isDeparting)) return wanted;
  const nodes = wanted.nodes.map(({ applied, ...node }) => {
    const inPlace = { ...applied.inPlace, firewall: `${applied.inPlace.firewall} and those that depart` };
    return { ...node, applied: { ...applied, inPlace } };
  });
  return { ...wanted, nodes };
}
