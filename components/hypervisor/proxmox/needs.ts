import { imagesInUse } from "../../settings/group-settings";
import type { MachineSettings } from "../../settings/machines";
import { allMachines, planMachines } from "../../settings/plan";
import type { Settings } from "../../settings/schema";
import { bridgesOf, localBridgePath } from "./api/bridge";

export type Grants = [path: string, privileges: string[]][];

export function usesSnippets({ proxmox, guest }: Settings): boolean {
  return proxmox!.ssh !== false && !guest.privateKey;
}

export function imageDatastore({ proxmox }: Settings): string {
  return proxmox!.imageDatastore ?? proxmox!.snippetDatastore;
}

export function importsImages(settings: Settings): boolean {
  return imagesInUse(settings).some(([, { template }]) => !template);
}

/** The content types that each file storage must allow. */
export function contentNeeded(settings: Settings): Record<string, string[]> {
  const content: Record<string, string[]> = {};
  if (importsImages(settings)) content[imageDatastore(settings)] = ["import"];
  if (usesSnippets(settings)) (content[settings.proxmox!.snippetDatastore] ??= []).push("snippets");
  return content;
}

const VM_CONFIG = ["CDROM", "CPU", "Cloudinit", "Disk", "HWType", "Memory", "Network", "Options"];
const ON_DISKS = ["Datastore.AllocateSpace", "Datastore.Audit"];
const ON_FILES = ["Datastore.Allocate", "Datastore.AllocateTemplate", "Datastore.Audit"];

const ON_VMS = ["VM.Allocate", "VM.Audit", "VM.PowerMgmt", ...VM_CONFIG.map((part) => `VM.Config.${part}`)];

/** It tells a lease. On Proxmox 8 it also runs any command as root in every guest that has the agent. */
export function agentPrivilege(major: number): string {
  return major < 9 ? "VM.Monitor" : "VM.GuestAgent.Audit";
}

/** The role that the docs give: enough for all but fixed nodes on DHCP and the settings that make a login. */
export const ROLE_PRIVILEGES = [
  ...new Set([...ON_VMS, ...ON_DISKS, ...ON_FILES]),
  ...[
    "VM.Clone",
    "VM.Migrate",
    "Sys.Audit",
    "Sys.AccessNetwork",
    "SDN.Use",
    "Pool.Allocate",
    "Pool.Audit",
    "Mapping.Use",
  ],
].sort();

/** What it takes beside those to make an add-on's login. */
export const LOGIN_PRIVILEGES = ["Permissions.Modify", "Realm.AllocateUser", "Sys.Modify", "User.Modify"];

/** The role, with what the docs add for DHCP. */
export function rolePrivileges(major: number): string[] {
  return [...ROLE_PRIVILEGES, agentPrivilege(major)].sort();
}

/** Since 9.1.13, a custom CPU model takes Mapping.Use on this path. */
export function cpuModelPath(cpuType: string): string | undefined {
  return cpuType.startsWith("custom-") ? cpuType.replace("custom-", "/mapping/cpu/") : undefined;
}

function datastoresOf({ proxmox }: Settings, { diskDatastore, extraDisks }: MachineSettings): string[] {
  return [...new Set([diskDatastore ?? proxmox!.diskDatastore, ...extraDisks.flatMap((disk) => disk.datastore ?? [])])];
}

/** The privileges that these settings need, by path. The preflight finds the paths of a vnet and a CPU model itself. */
export function privilegesNeeded(settings: Settings, major: number): Grants {
  const { hosts, pool } = settings.proxmox!;
  const machines = allMachines(planMachines(settings));
  const disks = new Set(machines.flatMap((machine) => datastoresOf(settings, machine.settings)));
  const images = imagesInUse(settings).map(([, image]) => image);
  const mappings = new Set(machines.flatMap((machine) => machine.settings.pci));
  const cloning = images.some(({ template }) => template)
    ? ["VM.Clone", ...(hosts.length > 1 ? ["VM.Migrate"] : [])]
    : [];
  const hasLeases = machines.some(({ role, address }) => role !== "template" && !address);
  const each = (prefix: string, names: Iterable<string>, privileges: string[]): [string, string[]][] =>
    [...names].map((name) => [`${prefix}${name}`, privileges]);
  return [
    ["/vms", [...ON_VMS, ...cloning, ...(hasLeases ? [agentPrivilege(major)] : [])]],
    ...each("/storage/", disks, ON_DISKS),
    ...each("/storage/", Object.keys(contentNeeded(settings)), ON_FILES),
    ...each("/nodes/", hosts, images.some(({ url }) => url) ? ["Sys.Audit", "Sys.AccessNetwork"] : ["Sys.Audit"]),
    ...each("/pool/", pool ? [pool] : [], ["Pool.Allocate", "Pool.Audit"]),
    ...each("/mapping/pci/", mappings, ["Mapping.Use"]),
  ];
}

/** Clones join by themselves, so kproximate needs no guest agent: the one privilege that Proxmox 8 and 9 name unalike. */
export function autoscalerGrants(settings: Settings, pathOf = localBridgePath): Grants {
  const template = settings.workerTemplate!;
  const { pci, cpuType } = template;
  const config = ["CPU", "Cloudinit", "Disk", "Memory", "Network", "Options"].map((part) => `VM.Config.${part}`);
  const each = (paths: string[], privileges: string[]): [string, string[]][] => paths.map((path) => [path, privileges]);
  return [
    ["/vms", ["VM.Allocate", "VM.Audit", "VM.Clone", "VM.PowerMgmt", ...config]],
    ["/nodes", ["Sys.Audit"]],
    ...each([...new Set(bridgesOf(settings, template).map(pathOf))], ["SDN.Use"]),
    ...each(
      datastoresOf(settings, template).map((id) => `/storage/${id}`),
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
