import { createHash } from "node:crypto";
import type { VmLegacy } from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../../pulumi/after";
import { declareLate } from "../../../pulumi/declare-late";
import { PlainError } from "../../../pulumi/plain-error";
import { groupSettings } from "../../../settings/group-settings";
import type { ProxmoxSystem } from "../../control";
import { cardMac } from "../../devices";
import { vmNotesOf, lifeOptions, type Machine, type MachineSpec, type WantedShape } from "../../hypervisor";
import { UNSET } from "../api/devices";
import type { Layout } from "../providers/source-template";
import type { Datacenter } from "./datacenter";
import { diskPathsOf, disksOf } from "./disks";
import { snippetId } from "./snippet";
import { boardOptions, cloudInitOptions, diskOptions } from "./vm-args";
import type { VmFactory } from "./vm-factory";

/** A change to any of these would replace or restart a live VM, or is ours to make. A rebuild takes the present values. */
const SET_AT_CREATION = [
  "nodeName",
  "clone",
  "disks",
  "initialization",
  "networkDevices",
  "machine",
  "bios",
  "efiDisk",
  "cdrom",
  "scsiHardware",
  "bootOrders",
  "description",
  "deleteUnreferencedDisksOnDestroy",
];

/** The provider records these edits, and a reboot puts them into effect. It looks for a VM only where it made it. */
const EDITED_AT_HOME = [
  "cpu",
  "memory",
  "hostpcis",
  "tags",
  "poolId",
  "timeoutCreate",
  "timeoutClone",
  "timeoutStopVm",
];

export function createMachine(name: string, factory: VmFactory, spec: MachineSpec, parent: pulumi.Resource): Machine {
  const { planned } = spec;
  const snippet = spec.cloudConfig && firstBootSnippet(name, factory, spec, parent);
  const declare = factory.enqueue(planned);
  const { datacenter } = factory;
  const { hosts: away } = datacenter.settings.maintenance;
  const layout = factory.sourceOf(planned).layoutOn(spec.host);
  const macs = datacenter.clusterId.apply((id) => planned.cards.map((_, index) => cardMac(id, planned.key, index)));
  const vm = declareLate(spec.record, (record) =>
    declare(
      name,
      { ...spec, snippetId: snippet?.id, vmNotes: vmNotesOf(spec, record) },
      {},
      {
        ...lifeOptions(spec, record),
        parent,
        dependsOn: [spec.prerequisites, ...(snippet ? [snippet.file] : [])],
        isFrozen: away.includes(record.host),
        ignoreChanges: [...SET_AT_CREATION, ...(record.hasMoved ? EDITED_AT_HOME : [])],
      },
    ),
  );
  return {
    made: vm(after),
    resourceId: vm(({ id }) => id),
    address: planned.address ? pulumi.output(planned.address) : vm((made) => leasedAddress(made, planned.name)),
    devices: pulumi.output({ macs, disks: layout.apply((known) => diskPathsOf(datacenter, planned, known)) }),
    shape: shapeOf(datacenter, spec, layout, macs),
    system: () => pulumi.secret({ hostKey: spec.hostKey, proxmox: systemOf(factory, spec, snippet?.id) }),
  };
}

function systemOf(
  factory: VmFactory,
  { planned, host, keys }: MachineSpec,
  snippetId?: pulumi.Output<string>,
): pulumi.Output<ProxmoxSystem> {
  const [{ datacenter }, source] = [factory, factory.sourceOf(planned)];
  return pulumi
    .all([host, source.layoutOn(host), source.imageOn?.(host), keys, snippetId])
    .apply(([name, layout, image, known, snippet]) => {
      const { slot, datastoreId, iothread } = disksOf(datacenter, planned, layout)[0]!;
      return {
        host: name,
        source: image ?? { vmId: layout.vmId, host: layout.host },
        bootDisk: { slot, datastore: datastoreId, iothread },
        controller: layout.controller,
        cloudInitDrive: layout.cloudInitDrive,
        cloudInit: cloudInitOptions(groupSettings(datacenter.settings, planned), planned, known, snippet),
      };
    });
}

function shapeOf(
  datacenter: Datacenter,
  { planned, record }: MachineSpec,
  layout: pulumi.Output<Layout>,
  macs: pulumi.Output<string[]>,
): WantedShape {
  const { cores, sockets, memory, cpuType, pci, description = "" } = planned.settings;
  const settings = groupSettings(datacenter.settings, planned);
  const { tags, pool = "", diskDatastore } = settings.proxmox!;
  const disks = layout.apply((known) =>
    disksOf(datacenter, planned, known).map((disk, index) => {
      const { slot, spareSlot, size, datastoreId, iothread } = disk;
      const options = `${datastoreId}:${size},discard=on,iothread=${Number(iothread)}`;
      return { size, given: diskOptions(disk), ...(index > 0 && { slot, spareSlot, options }) };
    }),
  );
  const devices = pulumi.all([layout, macs]).apply(([{ board }, known]) => ({
    given: boardOptions(settings, planned),
    otherwise: { ...UNSET, ...board },
    cards: planned.cards.map(({ address, ...card }, index) => ({ ...card, mac: known[index]! })),
    datastore: diskDatastore,
  }));
  return {
    hardware: { cores, sockets, memory, cpuType, pci: pci.join(" ") },
    disks,
    devices,
    details: { description, tags: tags.join(";"), pool },
    isBeyondProvider: record.apply(
      ({ hasMoved, host }) => hasMoved || datacenter.settings.maintenance.hosts.includes(host),
    ),
  };
}

/** Named after its content, so that deleting an old one can never take a new one with it. */
function firstBootSnippet(
  name: string,
  factory: VmFactory,
  { planned, host, cloudConfig }: MachineSpec,
  parent: pulumi.Resource,
): { file: Prerequisites; id: pulumi.Output<string> } {
  const { datacenter } = factory;
  const content = cloudConfig!;
  const edition = pulumi
    .all([host, content])
    .apply((parts) => createHash("sha256").update(parts.join()).digest("hex").slice(0, 8));
  const fileName = pulumi.interpolate`${datacenter.filePrefix}-${planned.key}-${pulumi.unsecret(edition)}.yaml`;
  const file = factory.upload(`${name}-snippet`, { host, fileName, content }, parent);
  return { file, id: snippetId(datacenter, fileName) };
}

/** The agent lists every interface, so the one with the VM's own MAC address is picked out from loopback and CNI's. */
function leasedAddress(vm: VmLegacy, name: string): pulumi.Output<string> {
  const mac = vm.networkDevices.apply((devices) => devices?.[0]?.macAddress ?? "");
  return pulumi.all([mac, vm.macAddresses, vm.ipv4Addresses]).apply(([own, macs, addresses]) => {
    const lease = addresses
      ?.filter((_, index) => !macs?.[index] || macs[index].toUpperCase() === own.toUpperCase())
      .flat()
      .find((address) => !/^(127|169\.254)\./.test(address));
    // In a preview, a stopped VM has no address yet.
    if (lease || !addresses || pulumi.runtime.isDryRun()) return lease ?? "";
    throw new PlainError(
      `${name}: the guest agent reports no IPv4 address. Check DHCP on its bridge and that qemu-guest-agent runs in it, then run \`pulumi up --refresh\`.`,
    );
  });
}
