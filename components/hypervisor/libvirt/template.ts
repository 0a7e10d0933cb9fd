import { posix } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { join } from "shlex";
import { after } from "../../pulumi/after";
import { libvirtNetwork } from "../../settings/libvirt";
import type { MachineSettings } from "../../settings/machines";
import type { Template, TemplateSpec } from "../hypervisor";
import { volumePrefix } from "./control";
import { type Host, hostFor } from "./host";
import { seedFiles } from "./seed";
import { Virsh } from "./virsh";
import { DEFAULT_CPU, serialOf } from "./xml";

/** libvirt has no templates. Ours is the base volume, a seed that joins, and the command that makes a VM of the two. */
export function createTemplate(name: string, shared: Host, spec: TemplateSpec, parent: pulumi.Resource): Template {
  const { planned } = spec.copies[0]!;
  const host = hostFor(shared, planned);
  // No machine's name has an underscore.
  const seedName = pulumi.interpolate`${host.clusterId.apply(volumePrefix)}worker_seed.iso`;
  const files = pulumi
    .all([host.resolvedSettings, spec.keys, spec.cloudConfigOn(planned.hosts[0]!)])
    .apply(([settings, keys, cloudConfig]) => seedFiles({ settings, keys, cloudConfig }));
  const variables = { SEED: seedName, SEED_FILES: files };
  const step = { step: "template", subject: planned.name, variables, deletes: true } as const;
  const seed = new Virsh(`${name}-seed`, host, step, { parent, dependsOn: after(host.idle(), spec.prerequisites) });

  const info = pulumi.all([host.poolPath, host.baseOf(planned), seedName]).apply(([poolPath, ...names]) => {
    const [volume, seed] = names.map((each) => posix.join(poolPath, each)) as [string, string];
    const command = cloneCommand(host, planned.settings, volume, seed);
    return { name: planned.name, id: planned.vmId, volume, seed, command };
  });
  return { info, ready: after(seed) };
}

/** For a shell in which $NAME is set. cloud-init reads the hostname from the serial number, so one seed serves all. */
function cloneCommand({ libvirt }: Host, settings: MachineSettings, volume: string, seed: string): string {
  const { cores, sockets, cpuType, memory, disk, extraDisks, machine, bios, mtu, networks = [] } = settings;
  const network = libvirtNetwork(libvirt);
  const newDisk = (size: number, cache = settings.cache): string =>
    `pool=${libvirt.pool},size=${size},format=qcow2,bus=virtio${cache ? `,cache=${cache}` : ""}`;
  const card = (plug: string, size?: number): string[] => [
    "--network",
    `${plug},model=virtio${size ? `,mtu.size=${size}` : ""}`,
  ];
  const options = [
    ["--connect", libvirt.uri],
    ["--osinfo", "linux2020"],
    ["--memory", String(memory)],
    ["--vcpus", `sockets=${sockets},cores=${cores},threads=1`],
    cpuType === DEFAULT_CPU || cpuType === "host" ? [] : ["--cpu", cpuType],
    libvirt.emulate ? ["--virt-type", "qemu"] : [],
    ["--disk", `${newDisk(disk)},backing_store=${volume},backing_format=qcow2`],
    ...extraDisks.map(({ size, cache, mount }, at) => [
      "--disk",
      newDisk(size, cache) + (mount ? `,serial=${serialOf(at)}` : ""),
    ]),
    ["--disk", `path=${seed},format=raw,bus=virtio,readonly=on`],
    card(network ? `network=${network}` : `bridge=${libvirt.bridge}`, mtu),
    ...networks.map((further) => card(`bridge=${further.bridge}`, further.mtu)),
    machine ? ["--machine", machine] : [],
    bios === "ovmf" ? ["--boot", "firmware=efi,firmware.feature0.name=secure-boot,firmware.feature0.enabled=no"] : [],
    ["--graphics", libvirt.spice ? "spice" : "none", "--video", "vga"],
    ["--import", "--autostart", "--noautoconsole"],
  ];
  return `virt-install --name "\${NAME:?}" --sysinfo "system.serial=ds=nocloud;h=$NAME;i=$NAME" ${join(options.flat())}`;
}
