import { createHash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { libvirtNetwork } from "../../settings/libvirt";
import type { PlannedMachine } from "../../settings/plan";
import type { Variables } from "../../shell/script";
import type { Machine, MachineSpec } from "../hypervisor";
import type { Host } from "./host";
import { seedFiles } from "./seed";
import { Virsh, volumePrefix } from "./virsh";
import { domainXml, hardwareDigest, NAMESPACE, reservationXml } from "./xml";

export function createMachine(name: string, host: Host, spec: MachineSpec, parent: pulumi.Resource): Machine {
  const { planned } = spec;
  const subject = planned.name;
  const mac = host.clusterId.apply((clusterId) => macOf(clusterId, planned));
  const described = (uuid?: pulumi.Output<string>): pulumi.Output<Variables> =>
    describeDomain(`${name}-domain`, host, planned, uuid);

  const firstBoot = pulumi
    .all([described(), host.base, host.resolvedSettings, spec.keys, spec.cloudConfig ?? "", mac])
    .apply(([variables, base, settings, keys, cloudConfig, known]) => {
      const machine = { name: planned.name, address: planned.address, mac: known };
      return { ...variables, BASE: base, SEED_FILES: seedFiles({ settings, keys, cloudConfig, machine }) };
    });
  const domain = host.oneAtATime((dependsOn) => {
    const step = { step: "domain", subject, variables: firstBoot, once: true, deletes: true } as const;
    return new Virsh(`${name}-domain`, host, step, { parent, dependsOn, protect: spec.protect || undefined });
  });
  // The UUID, which libvirt chooses afresh for each domain.
  const identity = domain.result;
  const lease = planned.address ? undefined : leasedAddress(name, host, { subject, mac, identity }, parent);

  return {
    resources: [domain, ...(lease?.reservation ?? [])],
    identity,
    host: spec.host,
    address: lease?.address ?? pulumi.output(planned.address!),
    applyHardware(opts) {
      const variables = described(identity).apply((known) => ({
        ...known,
        HARDWARE: hardwareDigest(planned.settings),
        SHUTDOWN_TIMEOUT: host.libvirt.shutdownTimeout,
      }));
      return new Virsh(`${name}-hardware`, host, { step: "hardware", subject, variables }, { ...opts, parent });
    },
  };
}

function describeDomain(
  resourceName: string,
  { libvirt, ...host }: Host,
  planned: PlannedMachine,
  identity?: pulumi.Output<string>,
): pulumi.Output<Variables> {
  const sizes = [planned.settings.disk, ...planned.settings.extraDisks.map(({ size }) => size)];
  return pulumi
    .all([host.clusterId, volumePrefix(host.clusterId), host.poolPath, identity ?? ""])
    .apply(([clusterId, prefix, poolPath, uuid]): Variables => {
      const volumes = `${prefix}${planned.name}.`;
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
        REBUILD: `pulumi up --replace '**::${resourceName}'`,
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
  { subject, mac, identity }: { subject: string; mac: pulumi.Output<string>; identity: pulumi.Output<string> },
  parent: pulumi.Resource,
): { address: pulumi.Output<string>; reservation: pulumi.Resource[] } {
  const network = libvirtNetwork(host.libvirt);
  const card = { DOMAIN: subject, MAC: mac, NETWORK: network ?? "" };
  const variables = { ...card, READY_TIMEOUT: host.settings.timeouts.ready };
  const step = { subject, once: true, triggers: [identity] };
  const address = new Virsh(`${name}-lease`, host, { ...step, step: "lease", variables }, { parent }).result;
  if (!network) return { address, reservation: [] };
  const xml = pulumi.all([mac, address]).apply((pair) => reservationXml(...pair));
  const reserve = { variables: { ...card, HOST_XML: xml }, deletes: true, triggers: [address] };
  const reservation = new Virsh(`${name}-reservation`, host, { ...step, ...reserve, step: "reservation" }, { parent });
  return { address, reservation: [reservation] };
}
