import { join } from "node:path";
import type { Disk } from "../../guests";
import type { Card } from "../../network";
import { scratchDirectory } from "../../paths";
import { must } from "../../process";
import { fail } from "../api/errors";
import { splitList } from "../api/parameters";
import { type Datacenter, network } from "../datacenter";
import { buildSeed } from "./cloud-init";
import { attachedVolumes, settleDetachedVolumes } from "./drives";
import { settlePluggedDisks } from "./hotplug";
import { parseNic, parseProperties } from "./properties";
import type { Vm } from "./vm";

export async function start(datacenter: Datacenter, vm: Vm, warn: (message: string) => void): Promise<void> {
  if (vm.template) fail("you can't start a vm if it's a template");
  vm.checkEditable();
  if (vm.running) fail(`VM ${vm.id} already running`);
  await release(datacenter, vm);
  vm.seed = buildSeed(datacenter, vm);
  checkHardware(datacenter, vm, warn);
  const [first, ...furtherCards] = cardsOf(datacenter, vm);
  const disk = bootDisk(datacenter, vm);
  // A VM with nothing to boot, or with no network, runs all the same; nobody can reach it.
  if (disk && first && !datacenter.faults.deadGuests.has(vm.id)) {
    const { seed, pluggedDisks } = vm;
    const blockDevices = datacenter.hasBlockDevices ? blockDevicesOf(datacenter, vm) : {};
    vm.guest = await datacenter.boot({ disk, ...first, furtherCards, blockDevices, seed, pluggedDisks });
  }
  vm.started = true;
  settlePluggedDisks(datacenter, vm);
  vm.powerEvents.push({ action: "start", at: Date.now() });
}

export async function halt(datacenter: Datacenter, vm: Vm, action: "shutdown" | "stop"): Promise<void> {
  if (vm.running) {
    if (action === "shutdown" && !vm.guest) fail("VM quit/powerdown failed - got timeout");
    vm.powerEvents.push({ action, at: Date.now() });
  }
  await release(datacenter, vm);
}

/** Clears up after the VM's last run, however that ended, and applies the edits that waited for it. */
export async function release(datacenter: Datacenter, vm: Vm): Promise<void> {
  await killGuest(vm);
  vm.started = false;
  vm.applyPending();
  settleDetachedVolumes(datacenter, vm);
  settlePluggedDisks(datacenter, vm);
}

/** Ends the guest, and leaves the VM's status as it is. */
export async function killGuest(vm: Vm): Promise<void> {
  const { guest } = vm;
  vm.guest = undefined;
  await guest?.stop();
}

function cardsOf({ bridges, vnets }: Datacenter, vm: Vm): Card[] {
  return Array.from({ length: 32 }, (_, index) => `net${index}`).flatMap((key) => {
    const { macaddr, bridge: name, tag, mtu } = parseNic(vm.option(key) ?? "virtio");
    if (!macaddr || !name) return [];
    const bridge = vnets[name] ? network.bridge : name;
    const most = bridges[bridge] ?? fail(`bridge '${name}' does not exist`);
    if (Number(mtu) > most) fail(`netdev ${key}: MTU '${mtu}' is bigger than the bridge MTU '${most}'`);
    return { mac: macaddr.toLowerCase(), bridge, vlan: Number(tag) || undefined, mtu: Number(mtu) || undefined };
  });
}

/** A volume of the CSI plugin has a WWN, and is a folder. */
function blockDevicesOf(datacenter: Datacenter, vm: Vm): Record<string, string> {
  const disks = attachedVolumes(datacenter, vm).filter(
    ({ key, drive, volume }) => key.startsWith("scsi") && !volume.disk && !drive.wwn && drive.media !== "cdrom",
  );
  return Object.fromEntries(
    disks.map(({ key, volume }) => {
      volume.file ??= join(scratchDirectory("block"), "disk");
      must("truncate", "--size", String(volume.size), volume.file);
      return [`scsi-0QEMU_QEMU_HARDDISK_drive-${key}`, volume.file];
    }),
  );
}

function checkHardware(datacenter: Datacenter, vm: Vm, warn: (message: string) => void): void {
  const { cpus } = datacenter.host(vm.host);
  if (vm.cpus > cpus) fail(`MAX ${cpus} vcpus allowed per VM on this node`);
  for (const key of Object.keys(vm.config).filter((name) => name.startsWith("hostpci"))) {
    const { mapping, pcie } = parseProperties(vm.option(key), "host");
    if (mapping && !datacenter.pciMappings[mapping]?.includes(vm.host)) {
      fail(`PCI device mapping not found for '${mapping}'`);
    }
    if (pcie === "1" && !vm.option("machine")?.includes("q35")) fail("q35 machine model is not enabled");
  }
  if (vm.config.bios === "ovmf" && !vm.config.efidisk0) warn("no efidisk configured! Using temporary efivars disk.");
  const threaded = vm.drives.some(([key, { iothread }]) => key.startsWith("scsi") && iothread === "1");
  if (threaded && vm.config.scsihw !== "virtio-scsi-single") {
    warn("iothread is only valid with virtio disk or virtio-scsi-single controller, ignoring");
  }
}

export function bootDisk(datacenter: Datacenter, vm: Vm): Disk | undefined {
  const { order } = parseProperties(vm.option("boot"), "legacy");
  const attached = attachedVolumes(datacenter, vm);
  const devices = order ? splitList(order) : attached.map(({ key }) => key);
  return devices.map((device) => attached.find(({ key }) => key === device)?.volume.disk).find(Boolean);
}
