import type { VmLegacyArgs } from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { prefixLength } from "../../settings/addresses";
import type { PlannedMachine } from "../../settings/plan";
import { birthNote } from "../birth-note";
import type { Placed } from "../hypervisor";
import type { Datacenter } from "./datacenter";
import { notesWith, ownershipTag } from "./ownership";
import type { Layout } from "./providers/source-template";
import type { Source } from "./source";

export interface VmSpec extends Placed {
  keys: pulumi.Output<string[]>;
  snippetId?: pulumi.Output<string>;
  /** Of a node. */
  identity?: string;
  /** That of the machine which it replaces, so that a reserved lease stays its own. */
  macAddress?: string;
}

interface Disk {
  interface: string;
  datastoreId: string;
  size: number;
  iothread: boolean;
}

/** What nodes and templates have in common. Every block is stated, since Pulumi fills a missing one with harmful defaults. */
export function vmArgs(datacenter: Datacenter, source: Source, spec: VmSpec): VmLegacyArgs {
  const { proxmox, clusterId } = datacenter;
  const { planned, host } = spec;
  const { description, cores, sockets, cpuType, memory, pci, vlan } = planned.settings;
  const note = spec.identity ? ` ${birthNote(spec.identity)}` : "";
  const ownership = clusterId.apply((id) => `Managed by Pulumi. Keep this line: ${ownershipTag(id, planned)}${note}`);
  return {
    nodeName: host,
    vmId: planned.vmId,
    name: planned.name,
    description: ownership.apply((line) => notesWith(description, line)),
    tags: proxmox.tags.length > 0 ? proxmox.tags : undefined,
    poolId: proxmox.pool,
    cpu: { cores, sockets, type: cpuType },
    memory: { dedicated: memory },
    hostpcis: pci.map((mapping, index) => ({ device: `hostpci${index}`, mapping, rombar: true })),
    networkDevices: [{ bridge: proxmox.bridge, vlanId: vlan ?? proxmox.vlan, macAddress: spec.macAddress }],
    operatingSystem: { type: "l26" },
    // Debian's and Ubuntu's images panic after a disk resize without a serial port.
    serialDevices: [{ device: "socket" }],
    // Left out, it would be the host's own drive, which takes root to attach and boots first.
    cdrom: {
      fileId: "none",
      interface: source.layout.apply((layout) => freeSlots(layout, ["ide0", "ide2", "sata5"])[0]!),
    },
    agent: { enabled: true, waitForIp: planned.address ? { disabled: true } : { ipv4: true } },
    initialization: initialization(datacenter, source, spec),
    ...origin(datacenter, source, spec),
    onBoot: true,
    rebootAfterUpdate: false,
    stopOnDestroy: true,
    // The default fails on a storage that is off, and erases anyone's volume that has this VM's id.
    deleteUnreferencedDisksOnDestroy: false,
    timeoutCreate: proxmox.timeouts.create,
    timeoutClone: proxmox.timeouts.create,
    timeoutStopVm: proxmox.timeouts.delete,
  };
}

export function disksOf({ proxmox }: Datacenter, { settings }: PlannedMachine, layout: Layout): Disk[] {
  const extraSlots = freeSlots(
    layout,
    Array.from({ length: 30 }, (_, index) => `scsi${index + 1}`),
  );
  const disk = (slot: string, size: number, datastoreId = proxmox.diskDatastore): Disk => ({
    interface: slot,
    datastoreId,
    size,
    iothread: settings.ioThread && takesIoThread(slot, layout),
  });
  const extras = settings.extraDisks.map(({ size, datastore }, index) => disk(extraSlots[index]!, size, datastore));
  return [disk(layout.bootDisk, settings.disk), ...extras];
}

/** With any other controller Proxmox ignores the thread, and warns at every start. */
function takesIoThread(slot: string, { controller }: Layout): boolean {
  return slot.startsWith("virtio") || (slot.startsWith("scsi") && controller === "virtio-scsi-single");
}

function freeSlots({ takenSlots }: Layout, slots: string[]): string[] {
  return slots.filter((slot) => !takenSlots.includes(slot));
}

function origin(datacenter: Datacenter, source: Source, { planned, host }: VmSpec): Partial<VmLegacyArgs> {
  const disks = pulumi.all([source.layout, source.imageOn?.(host)]).apply(([layout, image]) =>
    disksOf(datacenter, planned, layout).map((disk, index) => ({
      ...disk,
      discard: "on",
      importFrom: index === 0 ? image : undefined,
    })),
  );
  if (source.imageOn) return { disks, scsiHardware: source.layout.controller, bootOrders: [source.layout.bootDisk] };
  // A clone keeps its template's controller, firmware and boot order. A retry takes up our own VM after a killed run.
  const clone = pulumi.all([source.layout, host]).apply(([layout, target]) => ({
    vmId: layout.vmId,
    nodeName: layout.host,
    full: true,
    retries: 2,
    // Proxmox clones from shared storage to another host only onto shared storage. The provider then moves the disks.
    datastoreId: layout.onSharedStorage && target !== layout.host ? undefined : datacenter.proxmox.diskDatastore,
  }));
  return { disks, clone };
}

function initialization(
  { proxmox, settings }: Datacenter,
  source: Source,
  spec: VmSpec,
): VmLegacyArgs["initialization"] {
  const { network, guest } = settings;
  const { address } = spec.planned;
  const ipv4 = address
    ? { address: `${address}/${prefixLength(network!.subnet)}`, gateway: network!.gateway }
    : { address: "dhcp" };
  return source.layout.cloudInitDrive.apply((drive) =>
    drive === ""
      ? undefined
      : {
          interface: drive,
          datastoreId: proxmox.diskDatastore,
          ipConfigs: [{ ipv4 }],
          dns: network?.dns.length ? { servers: network.dns } : undefined,
          userAccount: { username: guest.user, keys: spec.keys.apply((keys) => keys.map(withoutComment)) },
          // Not the user slot: that would drop the hostname that Proxmox takes from the VM's name.
          vendorDataFileId: spec.snippetId,
          upgrade: false,
        },
  );
}

/** Proxmox pastes keys into YAML unquoted, where a comment such as `work: laptop` would break them all. */
function withoutComment(key: string): string {
  return key.split(" ", 2).join(" ");
}
