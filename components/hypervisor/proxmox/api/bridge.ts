import type { MachineSettings } from "../../../settings/machines";
import type { Settings } from "../../../settings/schema";
import { type Access, callApi, readResources } from "./client";

/** Covers the vnets of every zone. */
export const ALL_ZONES = "/sdn/zones";

export function localBridgePath(bridge: string): string {
  return `${ALL_ZONES}/localnetwork/${bridge}`;
}

/** That of the first card first. */
export function bridgesOf(
  { proxmox }: Settings,
  { bridge = proxmox!.bridge, networks = [] }: MachineSettings,
): string[] {
  return [...new Set([bridge, ...networks.map((card) => card.bridge)])];
}

export async function hostsInService(access: Access, { proxmox, maintenance }: Settings): Promise<string[]> {
  const { isUp } = await readResources(access);
  return proxmox!.hosts.filter((host) => isUp(host) && !maintenance.hosts.includes(host));
}

/** Where Proxmox checks SDN.Use: under its zone for a vnet. Only SDN.Audit reveals that zone. */
export async function bridgePath(access: Access, bridge: string, hosts: string[]): Promise<string> {
  const bridges = await Promise.any(
    hosts.map((host) =>
      callApi<{ iface: string; type: string }[]>(access, "GET", `/nodes/${host}/network`, { type: "any_bridge" }),
    ),
    // The preflight reports a host that does not answer.
  ).catch(() => []);
  if (!bridges.some(({ iface, type }) => iface === bridge && type === "vnet")) return localBridgePath(bridge);
  const vnets = await callApi<{ vnet: string; zone: string }[]>(access, "GET", "/cluster/sdn/vnets");
  const zone = vnets.find(({ vnet }) => vnet === bridge)?.zone;
  return zone ? `${ALL_ZONES}/${zone}/${bridge}` : ALL_ZONES;
}
