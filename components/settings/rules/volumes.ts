import { allGroups, groupSettings } from "../group-settings";
import { allMachines, planMachines } from "../plan";
import type { Problem } from "../problems";
import type { Settings } from "../schema";
import { FIRST_OWNER_ID } from "../volumes";
import { REGION, ZONE } from "../zones";

/** The autoscaler's clones take the ids that follow their template's. */
const ROOM_FOR_CLONES = 1_000_000;

export function* volumeRules(settings: Settings): Generator<Problem, void, void> {
  const { volumes, proxmox } = settings;
  if (!volumes) return;
  if (!proxmox) return yield { path: "volumes", reads: ["proxmox"], fix: "these are disks of Proxmox; remove it" };
  const machines = allMachines(planMachines(settings));
  const lastOfEachGroup = new Map(machines.toSorted((one, other) => one.vmId - other.vmId).map((it) => [it.path, it]));
  for (const { path, vmId, settings: own } of lastOfEachGroup.values()) {
    if (vmId >= FIRST_OWNER_ID - ROOM_FOR_CLONES) {
      const fix = `ids from ${FIRST_OWNER_ID - ROOM_FOR_CLONES} on are kept for the owners of volumes; start lower`;
      yield { path: `${path}.vmId`, value: vmId, fix };
    }
    for (const label of [ZONE, REGION].filter((key) => key in own.labels))
      yield { path: `${path}.labels`, fix: `the CSI plugin finds a node's host by ${label}; leave that to kubestead` };
  }
  const folders = kubeletFolders(settings);
  if (folders.length > 1) {
    const fix = `the CSI plugin takes one root-dir for all kubelets, and these have ${folders.join(" and ")}; give each the same`;
    yield { path: "volumes", reads: ["kubernetes"], fix };
  }
  const classes = volumes.datastores.map(storageClassOf);
  const shared = classes.find((name, index) => classes.indexOf(name) < index);
  if (shared) yield { path: "volumes.datastores", fix: `two of them would have the storage class ${shared}; keep one` };
}

export function storageClassOf(datastore: string): string {
  return `proxmox-${datastore.toLowerCase().replace(/[^a-z0-9]+/g, "-")}`;
}

/** The `root-dir` of each group's kubelets, each once. */
export function kubeletFolders(settings: Settings): string[] {
  const folders = allGroups(settings).map(([path]) => {
    const { serverConfig, agentConfig } = groupSettings(settings, { path }).kubernetes;
    const flags = [(path === "controlPlane" ? serverConfig : agentConfig)["kubelet-arg"] ?? []].flat();
    const given = flags.flatMap((flag) => /^(?:--)?root-dir=(.+?)\/*$/.exec(String(flag))?.[1] ?? []);
    return given.at(-1) ?? "/var/lib/kubelet";
  });
  return [...new Set(folders)];
}
