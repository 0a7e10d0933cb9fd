// Dynamic providers store this code in state. Keep it small.
import { readBirthNote, remarkIn } from "../birth-note";
import type { MachineClaim, ObservedHost, ObservedMachine } from "../control";
import {
  type Access,
  callApi,
  inBatches,
  type ListedVm,
  readConfig,
  readResources,
  type Resources,
  type VmConfig,
} from "./api";
import { readDevices } from "./devices";
import { bootSlotOf, diskGib, diskSlotsOf, driveSlotsOf, isCsiVolume } from "./drives";
import { ownershipIn, ownershipLineIn } from "./ownership";
import { isRunning } from "./power";

export async function observeMachines(
  access: Access,
  clusterId: string,
  claims: MachineClaim[],
): Promise<Record<string, ObservedMachine>> {
  const resources = await readResources(access);
  const found = await inBatches(claims, async ({ key, name, vmId }): Promise<ObservedMachine | undefined> => {
    const vm = resources.vms.find(({ vmid, type }) => vmid === vmId && type === "qemu");
    if (!vm) return undefined;
    const claimed = { key, name, vmId, host: vm.node };
    if (!resources.isUp(vm.node))
      return { ...claimed, ...readMachine({}, vm, resources), isRunning: false, isBlank: false, isOutOfReach: true };

    const config = await readConfig(access, vm, { current: 1 }).catch(({ message }: Error) => {
      throw new Error(`VM ${vmId} on ${vm.node} cannot be read (${message}); is that host up?`);
    });
    const ownership = ownershipIn(config.description);
    if (ownership?.clusterId !== clusterId || ownership.key !== key || ownership.vmId !== vmId) return undefined;
    const line = ownershipLineIn(config.description!);
    return {
      ...claimed,
      ...readMachine(config, vm, resources),
      ...readBirthNote(line),
      devices: readDevices(config, line, clusterId, key),
      isRunning: await isRunning(access, vm),
      home: remarkIn(line, "home"),
      hostKey: remarkIn(line, "host key"),
    };
  });
  return Object.fromEntries(found.flatMap((machine) => (machine ? [[machine.key, machine]] : [])));
}

function readMachine(
  config: VmConfig,
  { node }: ListedVm,
  { storages }: Resources,
): Pick<ObservedMachine, "formerIdentity" | "hardware" | "bootSlot" | "disks" | "volumes" | "canMigrate"> {
  const devices = Object.keys(config)
    .filter((option) => option.startsWith("hostpci"))
    .sort();
  const isShared = (drive: string): boolean =>
    drive.startsWith("none") ||
    storages.some((it) => it.node === node && it.shared && drive.startsWith(`${it.storage}:`));
  return {
    formerIdentity: /(\w\w:){5}\w\w/.exec(config.net0 ?? "")?.[0] ?? "",
    hardware: {
      cores: Number(config.cores ?? 1),
      sockets: Number(config.sockets ?? 1),
      memory: Number(/\d+/.exec(String(config.memory ?? 512))),
      cpuType: /(?:cputype=|^(?!\w+=))([^,]+)/.exec(config.cpu ?? "kvm64")?.[1],
      pci: devices.flatMap((option) => /mapping=([^,]+)/.exec(config[option]!)?.[1] ?? []).join(" "),
    },
    bootSlot: bootSlotOf(config) ?? "",
    disks: Object.fromEntries(diskSlotsOf(config).map((slot) => [slot, diskGib(config[slot]!)])),
    volumes: driveSlotsOf(config).flatMap((slot) => (isCsiVolume(config[slot]!) ? config[slot]!.split(",", 1) : [])),
    canMigrate:
      devices.length === 0 && [...driveSlotsOf(config), "efidisk0"].every((slot) => isShared(config[slot] ?? "none")),
  };
}

export async function observeHosts(access: Access): Promise<ObservedHost[]> {
  const { hosts, isUp, vms } = await readResources(access);
  return [...new Set([...hosts, ...vms.map(({ node }) => node)])].map((host) => ({
    name: host,
    isUp: isUp(host),
    isMember: hosts.includes(host),
    guests: vms
      .filter(({ node }) => node === host)
      .map(({ vmid, name, template, maxmem = 0 }) => ({ vmId: vmid, name, memory: template ? 0 : maxmem / 2 ** 20 })),
  }));
}

export async function listVolumes(access: Access, vmid: number): Promise<string[]> {
  const { storages } = await readResources(access);
  const usable = storages.filter(({ status, content = "" }) => status === "available" && content.includes("images"));
  const found = await inBatches(usable, async ({ node, storage, shared }) => {
    const path = `/nodes/${node}/storage/${storage}/content`;
    const disks = await callApi<{ volid: string }[]>(access, "GET", path, { content: "images", vmid }).catch(() => []);
    return disks.map(({ volid }) => (shared ? volid : `${volid} on ${node}`));
  });
  return [...new Set(found.flat())];
}
