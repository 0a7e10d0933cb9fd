import { createHash } from "node:crypto";
import type { VmLegacy } from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { PlainError } from "../../pulumi/plain-error";
import { hardwareOf } from "../../settings/machines";
import type { Machine, MachineSpec } from "../hypervisor";
import { apiResource } from "./api-resource";
import { hardware } from "./providers/hardware";
import { snippetId } from "./snippet";
import { disksOf } from "./vm-args";
import type { VmFactory } from "./vm-factory";

/** A change to any of these would replace or restart a live VM. A rebuilt one takes the present values. */
const SET_AT_CREATION = [
  "nodeName",
  "clone",
  "disks",
  "initialization",
  "networkDevices",
  "cdrom",
  "scsiHardware",
  "bootOrders",
];

export function createMachine(name: string, factory: VmFactory, spec: MachineSpec, parent: pulumi.Resource): Machine {
  const { datacenter, source } = factory;
  const { planned, protect } = spec;
  const snippet = spec.cloudConfig && firstBootSnippet(name, factory, spec, parent);
  const opts = {
    parent,
    protect: protect || undefined,
    dependsOn: snippet ? [snippet.file] : [],
    ignoreChanges: SET_AT_CREATION,
  };
  const vm = factory.vm(name, { ...spec, snippetId: snippet?.id }, {}, opts);
  // A VM that was deleted by hand comes back under the same id, but never with the same MAC address.
  const identity = vm.networkDevices.apply((devices) => devices?.[0]?.macAddress ?? "");

  return {
    resources: [vm],
    identity,
    host: vm.nodeName,
    address: planned.address ? pulumi.output(planned.address) : leasedAddress(vm, identity, planned.name),
    applyHardware(opts) {
      const { disk, extraDiskSizes, ...heldUntilStart } = hardwareOf(planned.settings);
      const inputs = {
        access: datacenter.access,
        clusterId: datacenter.clusterId,
        vmId: planned.vmId,
        disks: source.layout.apply((layout) => disksOf(datacenter, planned, layout)),
        revision: identity.apply((mac) => [mac, ...Object.values(heldUntilStart).flat()].join(" ")),
      };
      return apiResource("Hardware", hardware, `${name}-hardware`, inputs, { ...opts, parent });
    },
  };
}

/** Named after its content, so that deleting an old one can never take a new one with it. */
function firstBootSnippet(
  name: string,
  factory: VmFactory,
  { planned, host, cloudConfig }: MachineSpec,
  parent: pulumi.Resource,
): { file: pulumi.Resource; id: pulumi.Output<string> } {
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
function leasedAddress(vm: VmLegacy, mac: pulumi.Output<string>, name: string): pulumi.Output<string> {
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
