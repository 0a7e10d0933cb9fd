import { createHash } from "node:crypto";
import type { VmLegacy } from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../pulumi/after";
import { declareLate } from "../../pulumi/declare-late";
import { PlainError } from "../../pulumi/plain-error";
import { lifeOptions, type Machine, type MachineSpec, type WantedShape } from "../hypervisor";
import { snippetId } from "./snippet";
import { disksOf } from "./vm-args";
import type { VmFactory } from "./vm-factory";

/** A change to any of these would replace or restart a live VM, or is ours to make. A new one takes the present values. */
const SET_AT_CREATION = [
  "nodeName",
  "clone",
  "disks",
  "initialization",
  "networkDevices",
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

/** The CSI plugin takes slots from the bottom. */
const LAST_SLOT = 30;

export function createMachine(name: string, factory: VmFactory, spec: MachineSpec, parent: pulumi.Resource): Machine {
  const { planned } = spec;
  const snippet = spec.cloudConfig && firstBootSnippet(name, factory, spec, parent);
  const declare = factory.enqueue(planned, spec.isDue);
  const { hosts: away } = factory.datacenter.settings.maintenance;
  const vm = declareLate(spec.record, (record) =>
    declare(
      name,
      { ...spec, snippetId: snippet?.id, identity: record.identity, macAddress: record.formerIdentity },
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
    shape: shapeOf(factory, spec),
  };
}

function shapeOf({ datacenter, source }: VmFactory, { planned, present, isDue }: MachineSpec): WantedShape {
  const { cores, sockets, memory, cpuType, pci, description = "" } = planned.settings;
  const { tags, pool = "" } = datacenter.proxmox;
  const disks = source.layout.apply((layout) =>
    disksOf(datacenter, planned, layout).map(({ interface: slot, size, datastoreId, iothread }, index) =>
      index === 0
        ? { size }
        : {
            slot,
            spareSlot: `scsi${LAST_SLOT + 1 - index}`,
            size,
            options: `${datastoreId}:${size},discard=on,iothread=${Number(iothread)}`,
          },
    ),
  );
  return {
    hardware: { cores, sockets, memory, cpuType, pci: pci.join(" ") },
    disks,
    details: { description, tags: tags.join(";"), pool },
    isBeyondProvider: pulumi
      .all([present, isDue])
      .apply(([{ hasMoved, host }, due]) => hasMoved || due || datacenter.settings.maintenance.hosts.includes(host)),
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
