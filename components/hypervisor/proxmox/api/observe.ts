import type { MachineClaim, ObservedHost, ObservedMachine } from "../../control";
import { readVmNotes, remarkIn } from "../../vm-notes";
import {
  type Access,
  callApi,
  findVm,
  hasQuorum,
  inBatches,
  listDisks,
  type ListedVm,
  readConfig,
  readResources,
  type Resources,
  type VmConfig,
  vmPath,
} from "./client";
import { readDevices } from "./devices";
import { bootSlotOf, diskGib, diskSlotsOf, driveSlotsOf, isCsiVolume, isVolumeCopy, volumeIn } from "./drives";
import { ownershipIn, ownershipLineIn, ownershipTag } from "./ownership";

export async function observeMachines(
  access: Access,
  clusterId: string,
  claims: MachineClaim[],
): Promise<Record<string, ObservedMachine>> {
  const resources = await readResources(access);
  const isRunning = powerOf(access);
  const found = await inBatches(claims, async ({ key, name, vmId }): Promise<ObservedMachine | undefined> => {
    const vm = await findVm(access, resources.vms, vmId);
    if (vm?.type !== "qemu") return undefined;
    const claimed = { key, name, vmId, host: vm.node };
    if (!resources.isUp(vm.node))
      return {
        ...claimed,
        ...readMachine({}, vm, resources),
        isRunning: false,
        isUnprovisioned: false,
        isOutOfReach: true,
      };

    const config = await readConfig(access, vm, { current: 1 }).catch(({ message }: Error) => {
      throw new Error(`VM ${vmId} on ${vm.node} cannot be read (${message}); is that host up?`);
    });
    const ownership = ownershipIn(config.description);
    if (!ownership && config.name === name && !config.lock) {
      const tag = ownershipTag(clusterId, { key, vmId });
      const fix = `if it is this stack's node, put the line ${tag} back into them; if not, give it another name`;
      throw new Error(`VM ${vmId} is named ${name}, but its notes do not say whose it is; ${fix}`);
    }
    if (ownership?.clusterId !== clusterId || ownership.key !== key || ownership.vmId !== vmId) return undefined;
    const line = ownershipLineIn(config.description!);
    const [machine, note] = [readMachine(config, vm, resources), readVmNotes(line)];
    // No refresh reaches a noted address, so this has to follow a new lease.
    const lease =
      note.contact && config.ipconfig0?.includes("ip=dhcp") && (await leaseOf(access, vm, machine.hardwareId));
    return {
      ...claimed,
      ...machine,
      ...note,
      ...(lease && { contact: { ...note.contact!, address: lease } }),
      devices: readDevices(config, line, clusterId, key),
      isRunning: await isRunning(vm),
      home: remarkIn(line, "home"),
      lock: config.lock,
      isProtected: Number(config.protection) === 1,
      hasHaFailed: vm.hastate === "error",
    };
  });
  return Object.fromEntries(found.flatMap((machine) => (machine ? [[machine.key, machine]] : [])));
}

/** One call for each host. The cluster's own list lags by up to 10 s. */
function powerOf(access: Access): (vm: ListedVm) => Promise<boolean> {
  const lists = new Map<string, Promise<{ vmid: number; status: string }[]>>();
  return async ({ node, vmid }) => {
    if (!lists.has(node)) lists.set(node, callApi(access, "GET", `/nodes/${node}/qemu`));
    return (await lists.get(node)!).some((vm) => Number(vm.vmid) === vmid && vm.status !== "stopped");
  };
}

interface GuestInterface {
  "hardware-address"?: string;
  "ip-addresses"?: { "ip-address": string; "ip-address-type": string }[];
}

/** Undefined while the guest agent does not answer. */
export async function leaseOf(access: Access, vm: ListedVm, mac: string): Promise<string | undefined> {
  const path = `${vmPath(vm)}/agent/network-get-interfaces`;
  const { result } = await callApi<{ result: GuestInterface[] }>(access, "GET", path).catch(() => ({ result: [] }));
  return result
    .filter((card) => card["hardware-address"]?.toLowerCase() === mac.toLowerCase())
    .flatMap((card) => card["ip-addresses"] ?? [])
    .find((it) => it["ip-address-type"] === "ipv4" && !it["ip-address"].startsWith("169.254."))?.["ip-address"];
}

function readMachine(
  config: VmConfig,
  { node }: ListedVm,
  { storages }: Resources,
): Pick<ObservedMachine, "hardwareId" | "hardware" | "bootSlot" | "disks" | "volumes" | "volumeCopies" | "canMigrate"> {
  const devices = Object.keys(config)
    .filter((option) => option.startsWith("hostpci"))
    .sort();
  const isShared = (drive: string): boolean =>
    drive.startsWith("none") ||
    storages.some((it) => it.node === node && it.shared && drive.startsWith(`${it.storage}:`));
  const drivesThat = (fits: (drive: string) => boolean): string[] =>
    driveSlotsOf(config).flatMap((slot) => (fits(config[slot]!) ? volumeIn(config[slot]!) : []));
  return {
    hardwareId: /(\w\w:){5}\w\w/.exec(config.net0 ?? "")?.[0] ?? "",
    hardware: {
      cores: Number(config.cores ?? 1),
      sockets: Number(config.sockets ?? 1),
      memory: Number(/\d+/.exec(String(config.memory ?? 512))),
      cpuType: /(?:cputype=|^(?!\w+=))([^,]+)/.exec(config.cpu ?? "kvm64")?.[1],
      pci: devices.flatMap((option) => /mapping=([^,]+)/.exec(config[option]!)?.[1] ?? []).join(" "),
    },
    bootSlot: bootSlotOf(config) ?? "",
    disks: Object.fromEntries(diskSlotsOf(config).map((slot) => [slot, diskGib(config[slot]!)])),
    volumes: drivesThat(isCsiVolume),
    volumeCopies: drivesThat(isVolumeCopy),
    canMigrate:
      devices.length === 0 && [...driveSlotsOf(config), "efidisk0"].every((slot) => isShared(config[slot] ?? "none")),
  };
}

export async function observeHosts(access: Access): Promise<ObservedHost[]> {
  const { hosts, isUp, vms } = await readResources(access);
  const isQuorate = hosts.every(isUp) || (await hasQuorum(access, { ifUnknown: false }));
  return [...new Set([...hosts, ...vms.map(({ node }) => node)])].map((host) => ({
    name: host,
    isUp: isUp(host),
    isOutvoted: !isUp(host) && isQuorate,
    isMember: hosts.includes(host),
    guests: vms
      .filter(({ node }) => node === host)
      .map(({ vmid, name, template, maxmem = 0 }) => ({ vmId: vmid, name, memory: template ? 0 : maxmem / 2 ** 20 })),
  }));
}

export async function listVolumes(access: Access, vmid: number): Promise<string[]> {
  const disks = await listDisks(access, await readResources(access), { vmid });
  return [...new Set(disks.map(({ volid, host }) => (host ? `${volid} on ${host}` : volid)))];
}
