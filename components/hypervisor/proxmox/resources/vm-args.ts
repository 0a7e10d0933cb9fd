import type { VmLegacyArgs } from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { prefixLength } from "../../../settings/addresses";
import { groupSettings } from "../../../settings/group-settings";
import type { PlannedMachine } from "../../../settings/plan";
import type { Settings } from "../../../settings/schema";
import type { Options } from "../../control";
import { cardMac, givenOptions } from "../../devices";
import type { Placed } from "../../hypervisor";
import { bareKey } from "../../vm-notes";
import { withGiven } from "../api/devices";
import { notesWith, ownershipTag } from "../api/ownership";
import type { Layout } from "../providers/source-template";
import type { Datacenter } from "./datacenter";
import { asOptions, type Disk, disksOf, freeSlots } from "./disks";
import type { Source } from "./source";

export interface VmSpec extends Placed {
  keys: pulumi.Output<string[]>;
  snippetId?: pulumi.Output<string>;
  /** Of a node. */
  vmNotes?: pulumi.Output<string>;
  /** In place of the layout's. */
  cloudInitDrive?: pulumi.Output<string>;
}

/** What nodes and templates have in common. Every block is stated, since Pulumi fills a missing one with harmful defaults. */
export function vmArgs(datacenter: Datacenter, source: Source, spec: VmSpec): VmLegacyArgs {
  const { planned, host } = spec;
  const settings = groupSettings(datacenter.settings, planned);
  const proxmox = settings.proxmox!;
  const { description, cores, sockets, cpuType, memory, pci, vlan, machine, bios, numa } = planned.settings;
  const layout = source.layoutOn(host);
  const disks = layout.apply((known) => disksOf(datacenter, planned, known));
  const ownership = pulumi.all([datacenter.clusterId, disks, spec.vmNotes ?? ""]).apply(([id, known, note]) => {
    const line = `Managed by Pulumi. Keep this line: ${ownershipTag(id, planned)}`;
    const given = givenOptions(
      boardOptions(settings, planned),
      known.map((disk) => ({ ...disk, given: diskOptions(disk) })),
    );
    return note ? withGiven(`${line} ${note}`, given) : line;
  });
  const cards = planned.cards.map(({ bridge, vlan: vlanId, mtu }, index) => {
    const mac = datacenter.clusterId.apply((id) => cardMac(id, planned.key, index).toUpperCase());
    return { bridge, vlanId, mtu, macAddress: spec.vmNotes ? mac : undefined };
  });
  const efiDisk = { datastoreId: proxmox.diskDatastore, type: "4m" };
  const pcie = machine?.includes("q35") || undefined;
  return {
    nodeName: host,
    vmId: planned.vmId,
    name: planned.name,
    description: ownership.apply((line) => notesWith(description, line)),
    tags: proxmox.tags.length > 0 ? proxmox.tags : undefined,
    poolId: proxmox.pool,
    cpu: { cores, sockets, type: cpuType, numa },
    machine,
    bios,
    efiDisk: bios === "ovmf" ? layout.apply(({ hasEfiDisk }) => (hasEfiDisk ? undefined : efiDisk)) : undefined,
    memory: { dedicated: memory },
    hostpcis: pci.map((mapping, index) => ({ device: `hostpci${index}`, mapping, rombar: true, pcie })),
    networkDevices: [{ bridge: proxmox.bridge, vlanId: vlan ?? proxmox.vlan, mtu: proxmox.mtu }, ...cards],
    operatingSystem: { type: "l26" },
    // Debian's and Ubuntu's images panic after a disk resize without a serial port.
    serialDevices: [{ device: "socket" }],
    // Left out, it would be the host's own drive, which takes root to attach and boots first.
    cdrom: {
      fileId: "none",
      interface: layout.apply((known) => freeSlots(known, ["ide0", "ide2", "sata5"])[0]!),
    },
    agent: { enabled: true, waitForIp: planned.address ? { disabled: true } : { ipv4: true } },
    initialization: initialization(settings, layout, spec),
    ...origin(disks, source, host),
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

export function boardOptions({ proxmox }: Settings, { settings: { machine, bios, numa } }: PlannedMachine): Options {
  return asOptions({ machine, bios, numa, mtu: proxmox!.mtu });
}

export function diskOptions({ cache, ssd }: Disk): Options {
  return asOptions({ cache, ssd });
}

function origin(wanted: pulumi.Output<Disk[]>, source: Source, host: pulumi.Output<string>): Partial<VmLegacyArgs> {
  const disks = pulumi.all([wanted, source.imageOn?.(host)]).apply(([known, image]) =>
    known.map(({ slot, spareSlot, ...disk }, index) => ({
      interface: slot,
      ...disk,
      discard: "on",
      importFrom: index === 0 ? image : undefined,
    })),
  );
  const layout = source.layoutOn(host);
  if (source.imageOn) return { disks, scsiHardware: layout.controller, bootOrders: [layout.bootDisk] };
  // A clone keeps its template's controller, firmware and boot order. A retry takes up our own VM after a killed run.
  const clone = pulumi.all([layout, host, wanted]).apply(([template, target, [bootDisk]]) => ({
    vmId: template.vmId,
    nodeName: template.host,
    full: true,
    retries: 2,
    // Proxmox clones from shared storage to another host only onto shared storage. The provider then moves the disks.
    datastoreId: template.onSharedStorage && target !== template.host ? undefined : bootDisk!.datastoreId,
  }));
  return { disks, clone };
}

function initialization(
  settings: Settings,
  layout: pulumi.Output<Layout>,
  spec: VmSpec,
): VmLegacyArgs["initialization"] {
  const { guest, proxmox } = settings;
  const { ipv4, servers, domain } = networkOf(settings, spec.planned);
  return (spec.cloudInitDrive ?? layout.cloudInitDrive).apply((drive) =>
    drive === ""
      ? undefined
      : {
          interface: drive,
          datastoreId: proxmox!.diskDatastore,
          ipConfigs: [{ ipv4 }],
          dns: servers || domain ? { servers, domain } : undefined,
          // Proxmox pastes keys into YAML unquoted, where a comment such as `work: laptop` would break them all.
          userAccount: { username: guest.user, keys: spec.keys.apply((keys) => keys.map(bareKey)) },
          // Not the user slot: that would drop the hostname that Proxmox takes from the VM's name.
          vendorDataFileId: spec.snippetId,
          upgrade: false,
        },
  );
}

/** The same in the API's own words, for a rebuild. Empty stands for unset. */
export function cloudInitOptions(settings: Settings, planned: PlannedMachine, keys: string[], snippetId = ""): Options {
  const { ipv4, servers = [], domain = "" } = networkOf(settings, planned);
  return {
    ipconfig0: `ip=${ipv4.address}${ipv4.gateway ? `,gw=${ipv4.gateway}` : ""}`,
    nameserver: servers.join(" "),
    searchdomain: domain,
    ciuser: settings.guest.user,
    sshkeys: encodeURIComponent(keys.map(bareKey).join("\n")),
    cicustom: snippetId && `vendor=${snippetId}`,
    ciupgrade: "0",
  };
}

function networkOf(
  { network }: Settings,
  { address }: PlannedMachine,
): { ipv4: { address: string; gateway?: string }; servers?: string[]; domain?: string } {
  return {
    ipv4: address
      ? { address: `${address}/${prefixLength(network!.subnet)}`, gateway: network!.gateway }
      : { address: "dhcp" },
    servers: network?.dns.length ? network.dns : undefined,
    domain: network?.searchDomains?.join(" ") || undefined,
  };
}
