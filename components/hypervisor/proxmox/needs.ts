import { allMachines, planMachines } from "../../settings/plan";
import type { Settings } from "../../settings/schema";
import { localBridgePath } from "./bridge";

export type Grants = [path: string, privileges: string[]][];

export function usesSnippets({ proxmox, guest }: Settings): boolean {
  return proxmox!.ssh !== false && !guest.privateKey;
}

export function imageDatastore({ proxmox }: Settings): string {
  return proxmox!.imageDatastore ?? proxmox!.snippetDatastore;
}

/** The content types that each file storage must allow. */
export function contentNeeded(settings: Settings): Record<string, string[]> {
  const content: Record<string, string[]> = {};
  if (!settings.image.template) content[imageDatastore(settings)] = ["import"];
  if (usesSnippets(settings)) (content[settings.proxmox!.snippetDatastore] ??= []).push("snippets");
  return content;
}

const VM_CONFIG = ["CDROM", "CPU", "Cloudinit", "Disk", "HWType", "Memory", "Network", "Options"];
const ON_DISKS = ["Datastore.AllocateSpace", "Datastore.Audit"];
const ON_FILES = ["Datastore.Allocate", "Datastore.AllocateTemplate", "Datastore.Audit"];

function onVms(major: number): string[] {
  const agent = major < 9 ? "VM.Monitor" : "VM.GuestAgent.Audit";
  return ["VM.Allocate", "VM.Audit", "VM.PowerMgmt", agent, ...VM_CONFIG.map((part) => `VM.Config.${part}`)];
}

/** The role that the docs give: enough for every setting but those that make a login, and no more. */
export function rolePrivileges(major: number): string[] {
  const others = [
    "VM.Clone",
    "VM.Migrate",
    "Sys.Audit",
    "Sys.AccessNetwork",
    "SDN.Use",
    "Pool.Allocate",
    "Pool.Audit",
    "Mapping.Use",
  ];
  return [...new Set([...onVms(major), ...ON_DISKS, ...ON_FILES, ...others])].sort();
}

/** Since 9.1.13, a custom CPU model takes Mapping.Use on this path. */
export function cpuModelPath(cpuType: string): string | undefined {
  return cpuType.startsWith("custom-") ? cpuType.replace("custom-", "/mapping/cpu/") : undefined;
}

/** The privileges that these settings need, by path. The preflight finds the paths of a vnet and a CPU model itself. */
export function privilegesNeeded(settings: Settings, major: number): Grants {
  const { proxmox, image } = settings;
  const { hosts, diskDatastore, pool } = proxmox!;
  const machines = allMachines(planMachines(settings));
  const disks = new Set([
    diskDatastore,
    ...machines.flatMap((machine) => machine.settings.extraDisks.flatMap((disk) => disk.datastore ?? [])),
  ]);
  const mappings = new Set(machines.flatMap((machine) => machine.settings.pci));
  const cloning = image.template ? ["VM.Clone", ...(hosts.length > 1 ? ["VM.Migrate"] : [])] : [];
  const each = (prefix: string, names: Iterable<string>, privileges: string[]): [string, string[]][] =>
    [...names].map((name) => [`${prefix}${name}`, privileges]);
  return [
    ["/vms", [...onVms(major), ...cloning]],
    ...each("/storage/", disks, ON_DISKS),
    ...each("/storage/", Object.keys(contentNeeded(settings)), ON_FILES),
    ...each("/nodes/", hosts, image.url ? ["Sys.Audit", "Sys.AccessNetwork"] : ["Sys.Audit"]),
    ...each("/pool/", pool ? [pool] : [], ["Pool.Allocate", "Pool.Audit"]),
    ...each("/mapping/pci/", mappings, ["Mapping.Use"]),
  ];
}

/** Clones join by themselves, so kproximate needs no guest agent: the one privilege that Proxmox 8 and 9 name unalike. */
export function autoscalerGrants(
  { proxmox, workerTemplate }: Settings,
  onBridge = localBridgePath(proxmox!.bridge),
): Grants {
  const { diskDatastore } = proxmox!;
  const { extraDisks, pci, cpuType } = workerTemplate!;
  const config = ["CPU", "Cloudinit", "Disk", "Memory", "Network", "Options"].map((part) => `VM.Config.${part}`);
  const datastores = new Set([diskDatastore, ...extraDisks.flatMap(({ datastore }) => datastore ?? [])]);
  const each = (paths: string[], privileges: string[]): [string, string[]][] => paths.map((path) => [path, privileges]);
  return [
    ["/vms", ["VM.Allocate", "VM.Audit", "VM.Clone", "VM.PowerMgmt", ...config]],
    ["/nodes", ["Sys.Audit"]],
    [onBridge, ["SDN.Use"]],
    ...each(
      [...datastores].map((id) => `/storage/${id}`),
      ["Datastore.AllocateSpace", "Datastore.Audit"],
    ),
    ...each([...pci.map((id) => `/mapping/pci/${id}`), cpuModelPath(cpuType) ?? []].flat(), ["Mapping.Use"]),
  ];
}

/** Datastore.Allocate opens every disk on a storage, so it is granted on the listed ones alone. */
export function volumeGrants({ volumes }: Settings): Grants {
  return [
    ["/vms", ["VM.Audit", "VM.Config.Disk"]],
    ...volumes!.datastores.map((id): Grants[0] => [`/storage/${id}`, ["Datastore.Allocate", ...ON_DISKS]]),
  ];
}

/** What the stack's own token needs in order to make an identity with these grants. */
export function identityNeeds(grants: Grants): Grants {
  return [
    ["/access", ["Sys.Modify"]],
    ["/access/groups", ["User.Modify"]],
    ["/access/realm/pve", ["Realm.AllocateUser"]],
    ...grants.map(([path]): Grants[0] => [path, ["Permissions.Modify"]]),
  ];
}
