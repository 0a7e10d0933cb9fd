import type { Allowances } from "../../../settings/allowances";
import type { PlannedMachine } from "../../../settings/plan";
import type { Problem } from "../../../settings/problems";
import type { ProxmoxSettings } from "../../../settings/proxmox";
import type { Settings } from "../../../settings/schema";
import { type Access, callApi, type VmConfig } from "../api/client";

/** What each check of the preflight starts from. */
export interface Survey {
  settings: Settings;
  proxmox: ProxmoxSettings;
  access: Access;
  clusterId: string;
  version: string;
  /** By bridge in use: where Proxmox checks the privilege to use it. */
  bridgePaths: Record<string, string>;
  allowances: Allowances;
  /** Those of `proxmox.hosts` that are up, and not listed for maintenance. No other is asked anything. */
  inService: string[];
  /** Without those on a host that is down. */
  machines: SurveyedMachine[];
  /** The machines that this `up` has to make. */
  toCreate: SurveyedMachine[];
}

export interface SurveyedMachine extends PlannedMachine {
  /** Where it is, or will be made. */
  host: string;
  /** Absent until it has been made. */
  config?: VmConfig;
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
  mtu?: string | number;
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

/** A host's interfaces, and the SDN vnets, which Proxmox lists only when asked for bridges. */
export async function interfacesOf(access: Access, host: string): Promise<Interface[]> {
  const [own, bridges] = await Promise.all([
    callApi<Interface[]>(access, "GET", `/nodes/${host}/network`),
    callApi<Interface[]>(access, "GET", `/nodes/${host}/network`, { type: "any_bridge" }),
  ]);
  return [...own, ...bridges.filter((bridge) => !own.some(({ iface }) => iface === bridge.iface))];
}

/** Those of these privileges that the token lacks, in words. */
export async function privilegesLacking(
  access: Access,
  needs: [path: string, privileges: string[]][],
): Promise<string[]> {
  const gaps = needs.map(async ([path, needed]) => {
    const held = await callApi<Record<string, object>>(access, "GET", "/access/permissions", { path });
    const missing = needed.filter((privilege) => !(privilege in (held[path] ?? {})));
    return missing.length > 0 ? [`${missing.join(", ")} on ${path}`] : [];
  });
  return (await Promise.all(gaps)).flat();
}

/** One check that Proxmox does not answer must not hide what the others find. */
export function unanswered({ message }: Error): Problem[] {
  return [{ path: "proxmox", fix: `a check got no answer: ${message}` }];
}

/** Where the Proxmox plugin looks for a host's sshd. */
export function sshAddressIn(interfaces: Interface[]): string | undefined {
  const addressed = interfaces.filter(({ address }) => address);
  return (addressed.find(({ gateway }) => gateway) ?? addressed[0])?.address;
}
