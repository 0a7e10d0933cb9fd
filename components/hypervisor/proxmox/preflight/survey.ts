import type { PlannedMachine } from "../../../settings/plan";
import type { ProxmoxSettings } from "../../../settings/proxmox";
import type { Settings } from "../../../settings/schema";
import type { Access } from "../api";

/** What each check of the preflight starts from. */
export interface Survey {
  settings: Settings;
  proxmox: ProxmoxSettings;
  access: Access;
  clusterId: string;
  version: string;
  machines: PlannedMachine[];
  /** The machines that this `up` has to make. */
  unborn: PlannedMachine[];
}

export interface Host {
  node: string;
  status: string;
  mem?: number;
  maxmem?: number;
  maxcpu?: number;
}

export interface Storage {
  storage: string;
  type: string;
  content: string;
  active?: number;
  shared?: number;
  avail?: number;
}

export interface Interface {
  iface: string;
  type: string;
  address?: string;
  cidr?: string;
  gateway?: string;
}

export function holdsFiles({ type }: Storage): boolean {
  return ["dir", "nfs", "cifs", "cephfs", "btrfs", "glusterfs"].includes(type);
}

export function holdsDisks({ content }: Storage): boolean {
  return content.split(",").includes("images");
}

export function isBridge({ type }: Interface): boolean {
  return /bridge|vnet/i.test(type);
}
