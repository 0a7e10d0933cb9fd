import { isDeepStrictEqual } from "node:util";
import type { Properties } from "../values";
import { api, type ApiError, ifMissing, poll } from "./client";
import type { Vm } from "./vm-options";

interface GuestInterface {
  "hardware-address"?: string;
  "ip-addresses"?: { "ip-address": string; "ip-address-type": string }[];
}

const AGENT_SECONDS = 15 * 60;

function ipv4Of(card: GuestInterface): string[] {
  return (card["ip-addresses"] ?? []).flatMap((it) => (it["ip-address-type"] === "ipv4" ? it["ip-address"] : []));
}

/** A time-out or a missing privilege leaves the list empty, and is no error. */
async function guestInterfaces(path: string): Promise<GuestInterface[]> {
  const hasLease = (card: GuestInterface): boolean =>
    ipv4Of(card).some((address) => !/^(127|169\.254)\./.test(address));
  const found = await poll(AGENT_SECONDS, () =>
    api<{ result: GuestInterface[] }>("GET", `${path}/agent/network-get-interfaces`).then(
      ({ result }) => result.some(hasLease) && result,
      ({ status }: ApiError) => status === 403 && [],
    ),
  );
  return found ?? [];
}

export async function statusOf(path: string): Promise<string> {
  return (await api<{ status: string }>("GET", `${path}/status/current`)).status;
}

/** Finds the VM on whichever host has it now. */
export async function readVm(vm: Vm): Promise<{ drift: Properties; outputs: Properties } | undefined> {
  const listed = await api<{ vmid: number; node: string }[]>("GET", "/cluster/resources", { type: "vm" });
  const nodeName = listed.find(({ vmid }) => vmid === vm.vmId)?.node;
  const path = `/nodes/${nodeName}/qemu/${vm.vmId}`;
  const config = nodeName && (await api<Record<string, string | undefined>>("GET", `${path}/config`).catch(ifMissing));
  if (!config) return undefined;

  const isRunning = (await statusOf(path)) === "running";
  const found = {
    nodeName,
    name: config.name,
    description: config.description,
    template: Boolean(config.template),
    started: config.template ? vm.started : isRunning,
    cpu: vm.cpu && { ...vm.cpu, cores: config.cores, sockets: config.sockets },
    memory: vm.memory && { dedicated: Number(config.memory) },
  };
  const drift = Object.entries(found).filter(
    ([key, value]) => value !== undefined && !isDeepStrictEqual(value, vm[key as keyof Vm]),
  );

  const asksAgent = isRunning && vm.agent?.enabled && !vm.agent.waitForIp?.disabled;
  const cards = asksAgent ? await guestInterfaces(path) : [];
  const macOf = (index: number): string => /(\w\w:){5}\w\w/.exec(config[`net${index}`] ?? "")?.[0] ?? "";
  const outputs = {
    networkDevices: vm.networkDevices?.map((device, index) => ({ ...device, macAddress: macOf(index) })) ?? [],
    macAddresses: cards.map((card) => card["hardware-address"]?.toUpperCase() ?? ""),
    ipv4Addresses: cards.map(ipv4Of),
  };
  return { drift: Object.fromEntries(drift), outputs };
}
