import { createHash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { after } from "../../pulumi/after";
import { declareLate } from "../../pulumi/declare-late";
import { libvirtNetwork } from "../../settings/libvirt";
import type { PlannedMachine } from "../../settings/plan";
import { assignments, type Variables } from "../../shell/variables";
import { cardMac } from "../devices";
import { vmNotesOf, lifeOptions, type Machine, type MachineSpec, type WantedShape } from "../hypervisor";
import { NAMESPACE, volumePrefix } from "./control";
import { type Host, hostFor } from "./host";
import { seedFiles } from "./seed";
import { Virsh } from "./virsh";
import { diskPathsOf, domainXml, hardwareDigest, reservationXml } from "./xml";

export function createMachine(name: string, shared: Host, spec: MachineSpec, parent: pulumi.Resource): Machine {
  const { planned } = spec;
  const host = hostFor(shared, planned);
  const subject = planned.name;
  const mac = host.clusterId.apply((clusterId) => macOf(clusterId, planned));

  const firstBoot = pulumi
    .all([
      describeDomain(host, planned),
      host.baseOf(planned),
      host.resolvedSettings,
      spec.keys,
      spec.cloudConfig ?? "",
      mac,
    ])
    .apply(([variables, base, settings, keys, cloudConfig, known]) => {
      const machine = { name: planned.name, address: planned.address, mac: known };
      return { ...variables, BASE: base, SEED_FILES: seedFiles({ settings, keys, cloudConfig, machine }) };
    });
  const domain = host.oneAtATime((earlier) =>
    declareLate(spec.record, (record) => {
      const variables = pulumi
        .all([firstBoot, vmNotesOf(spec, record)])
        .apply(([known, note]) => ({ ...known, TITLE: note }));
      const step = { step: "domain", subject, variables, once: true, deletes: true } as const;
      const opts = { ...lifeOptions(spec, record), parent, dependsOn: after(earlier, spec.prerequisites) };
      return new Virsh(`${name}-domain`, host, step, opts);
    }),
  );
  // libvirt chooses it afresh for each domain.
  const uuid = domain(({ result }) => result);
  const lease = planned.address ? undefined : leasedAddress(name, host, { subject, mac, uuid }, parent);

  return {
    made: after(domain(after), ...(lease?.reservation ?? [])),
    resourceId: domain(({ id }) => id),
    address: lease?.address ?? pulumi.output(planned.address!),
    devices: host.clusterId.apply((id) => ({
      macs: planned.cards.map((_, index) => cardMac(id, planned.key, index)),
      disks: diskPathsOf(planned),
    })),
    shape: shapeOf(host, planned, uuid),
    system() {
      const libvirt = firstBoot.apply(({ BASE, SEED_FILES }) => assignments({ BASE, SEED_FILES }));
      return pulumi.secret({ hostKey: spec.hostKey, libvirt });
    },
  };
}

function shapeOf(host: Host, planned: PlannedMachine, uuid: pulumi.Output<string>): WantedShape {
  const { cores, sockets, memory, disk, extraDisks, description = "", ioThread } = planned.settings;
  const { spice, emulate } = host.libvirt;
  const digest = hardwareDigest(planned.settings);
  return {
    hardware: { cores, sockets, memory, digest },
    disks: [{ size: disk }, ...extraDisks.map(({ size }, index) => ({ slot: `disk${index + 1}`, size }))],
    details: { description, ioThread: String(ioThread), spice: String(spice), emulate: String(emulate) },
    variables: describeDomain(host, planned, uuid).apply((known) => assignments({ ...known, HARDWARE: digest })),
  };
}

function describeDomain(
  { libvirt, ...host }: Host,
  planned: PlannedMachine,
  madeAs?: pulumi.Output<string>,
): pulumi.Output<Variables> {
  const sizes = [planned.settings.disk, ...planned.settings.extraDisks.map(({ size }) => size)];
  return pulumi.all([host.clusterId, host.poolPath, madeAs ?? ""]).apply(([clusterId, poolPath, uuid]): Variables => {
    const volumes = `${volumePrefix(clusterId)}${planned.name}.`;
    const disks = sizes.map((_, index) => `${volumes}disk${index}.qcow2`);
    const seed = `${volumes}seed.iso`;
    const mac = macOf(clusterId, planned);
    const domain = { libvirt, planned, clusterId, uuid: uuid || undefined, mac, poolPath, disks, seed };
    return {
      DOMAIN: planned.name,
      CLUSTER_ID: clusterId,
      NAMESPACE,
      VOLUMES: volumes,
      DISKS: disks.flatMap((disk, index) => [disk, String(sizes[index])]),
      SEED: seed,
      KVM_XML: libvirt.emulate ? "" : domainXml(domain, "kvm"),
      EMULATED_XML: domainXml(domain, "qemu"),
    };
  });
}

/** Locally administered, and the same after a rebuild. */
function macOf(clusterId: string, { key }: PlannedMachine): string {
  const digits = createHash("sha256").update(`${clusterId}/${key}`).digest("hex");
  return `52${digits.slice(0, 10).replace(/../g, ":$&")}`;
}

function leasedAddress(
  name: string,
  host: Host,
  { subject, mac, uuid }: { subject: string; mac: pulumi.Output<string>; uuid: pulumi.Output<string> },
  parent: pulumi.Resource,
): { address: pulumi.Output<string>; reservation: pulumi.Resource[] } {
  const network = libvirtNetwork(host.libvirt);
  const card = { DOMAIN: subject, MAC: mac, NETWORK: network ?? "" };
  const variables = { ...card, READY_TIMEOUT: host.settings.timeouts.ready };
  const step = { subject, once: true, triggers: [uuid] };
  const address = new Virsh(`${name}-lease`, host, { ...step, step: "lease", variables }, { parent }).result;
  if (!network) return { address, reservation: [] };
  const xml = pulumi.all([mac, address]).apply((pair) => reservationXml(...pair));
  const reserve = { variables: { ...card, HOST_XML: xml }, deletes: true, triggers: [address] };
  const reservation = new Virsh(`${name}-reservation`, host, { ...step, ...reserve, step: "reservation" }, { parent });
  return { address, reservation: [reservation] };
}
