import { readBirthNote, remarkIn } from "../birth-note";
import type { MachineClaim, ObservedHost, ObservedMachine } from "../control";
import {
  type Access,
  findVm,
  hasQuorum,
  inBatches,
  listDisks,
  type ListedVm,
  readConfig,
  readResources,
  type Resources,
  type VmConfig,
} from "./api";
import { readDevices } from "./devices";
import { bootSlotOf, diskGib, diskSlotsOf, driveSlotsOf, isCsiVolume, isVolumeCopy } from "./drives";
import { ownershipIn, ownershipLineIn, ownershipTag } from "./ownership";
import { isRunning } from "./power";

export async function observeMachines(
  access: Access,
  clusterId: string,
  claims: MachineClaim[],
): Promise<Record<string, ObservedMachine>> {
  const resources = await readResources(access);
  const found = await inBatches(claims, async ({ key, name, vmId }): Promise<ObservedMachine | undefined> => {
    const vm = await findVm(access, resources.vms, vmId);
    if (vm?.type !== "qemu") return undefined;
    const claimed = { key, name, vmId, host: vm.node };
    if (!resources.isUp(vm.node))
      return { ...claimed, ...readMachine({}, vm, resources), isRunning: false, isBlank: false, isOutOfReach: true };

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
    return {
      ...claimed,
      ...readMachine(config, vm, resources),
      ...readBirthNote(line),
      devices: readDevices(config, line, clusterId, key),
      isRunning: await isRunning(access, vm),
      home: remarkIn(line, "home"),
      lock: config.lock,
      isProtected: Number(config.protection) === 1,
      hasHaFailed: vm.hastate === "error",
    };
  });
  return Object.fromEntries(found.flatMap((machine) => (machine ? [[machine.key, machine]] : [])));
}

function readMachine(
  config: VmConfig,
  { node }: ListedVm,
  { storages }: Resources,
): Pick<
  ObservedMachine,
  "formerIdentity" | "hardware" | "bootSlot" | "disks" | "volumes" | "volumeCopies" | "canMigrate"
> {
  const devices = Object.keys(config)
    .filter((option) => option.startsWith("hostpci"))
    .sort();
  const isShared = (drive: string): boolean =>
    drive.startsWith("none") ||
    storages.some((it) => it.node === node && it.shared && drive.startsWith(`${it.storage}:`));
  const drivesThat = (fits: (drive: string) => boolean): string[] =>
    driveSlotsOf(config).flatMap((slot) => (fits(config[slot]!) ? config[slot]!.split(",", 1) : []));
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
