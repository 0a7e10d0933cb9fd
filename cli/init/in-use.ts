import {
  type Access,
  callApi,
  inBatches,
  type ListedVm,
  type VmConfig,
  vmPath,
} from "../../components/hypervisor/proxmox/api/client";
import { type Host, interfacesOf } from "../../components/hypervisor/proxmox/preflight/survey";

interface AgentReport {
  result: { "ip-addresses"?: { "ip-address": string }[] }[];
}

/** Every IPv4 address that Proxmox knows of: its hosts', and its guests' by their settings and their agents. */
export async function addressesInUse(access: Access, vms: ListedVm[]): Promise<string[]> {
  const hosts = await callApi<Host[]>(access, "GET", "/nodes");
  const online = hosts.filter(({ status }) => status === "online").map(({ node }) => node);
  const ofHosts = (await inBatches(online, (host) => interfacesOf(access, host))).flat();
  const members = await callApi<{ ip?: string }[]>(access, "GET", "/cluster/status");
  const ofGuests = await inBatches(vms, (vm) =>
    addressesOf(access, vm).catch(() => {
      console.log(
        `Guest ${vm.vmid} on ${vm.node} cannot be read, so check that its address is not among those chosen.`,
      );
      return [];
    }),
  );
  const all = [...ofHosts.map(({ address }) => address), ...members.map(({ ip }) => ip), ...ofGuests.flat()];
  return all.filter((address): address is string => /^\d+(\.\d+){3}$/.test(address ?? ""));
}

async function addressesOf(access: Access, vm: ListedVm): Promise<(string | undefined)[]> {
  const config = await callApi<VmConfig>(access, "GET", `${vmPath(vm)}/config`);
  // A VM's are in ipconfigN, and a container's in netN.
  const configured = Object.entries(config)
    .filter(([key]) => /^(ipconfig|net)\d+$/.test(key))
    .map(([, value = ""]) => /\bip=([\d.]+)/.exec(value)?.[1]);
  if (!config.agent || config.template) return configured;
  // A stopped VM, or one with no agent installed, has no report.
  const report = await callApi<AgentReport>(access, "GET", `${vmPath(vm)}/agent/network-get-interfaces`).catch(
    () => {},
  );
  const reported = report?.result.flatMap((nic) => nic["ip-addresses"] ?? []) ?? [];
  return [...configured, ...reported.map((entry) => entry["ip-address"])];
}
