import { z } from "zod";
import { DHCP, hostAddress } from "./addresses";
import { bucket } from "./bucket";
import { bios, cache, card, extraDisk, machineType, MAX_CARDS } from "./devices";
import { dnsLabel, flag, integer, line, list, matching, normal, refuse, secret, verbatim } from "./fields";
import { groupGuest } from "./guest";
import { image } from "./image";
import { optionMap } from "./kubernetes";
import { labels, taints } from "./labels-and-taints";
import { bridge, datastore, hostName, mtu, vlan } from "./proxmox";
import { diskGib, memoryMib } from "./quantities";

export const MAX_NODES = 500;
export const MAX_VM_ID = 999_999_999;

const bootDisk = normal(diskGib, (size) => (size < 5 ? refuse("a node needs 5G or more") : size));
const vmIds = list(integer(100, MAX_VM_ID), { repeats: true }).optional();
const addresses = list(
  line((text) => (text.toLowerCase() === DHCP ? DHCP : hostAddress(text))),
  { repeats: true },
);

const machine = {
  name: dnsLabel.optional().describe("The first machine's name, such as `k8s-cp-01`; the rest count up from it."),
  description: verbatim.optional().describe("Notes shown with the VM."),
  cores: integer(1, 512).prefault(2).describe("Cores per socket."),
  sockets: integer(1, 4).prefault(1).describe("CPU sockets."),
  cpuType: matching(/^\w[\w.+-]*$/, "give a CPU model such as host")
    .prefault("x86-64-v2-AES")
    .describe("CPU model."),
  memory: memoryMib.prefault("4G").describe("Memory; a bare number is MiB."),
  disk: bootDisk.prefault("32G").describe("Boot disk; a bare number is GiB. It can only grow."),
  ioThread: flag.prefault(true).describe("Give each disk of a new machine an I/O thread."),
  cache: cache.optional().describe("The host's cache mode for each disk."),
  ssd: flag.optional().describe("Show each disk to the guest as an SSD."),
  diskDatastore: datastore.optional().describe("Storage for new machines' disks. Default: `proxmox.diskDatastore`."),
  extraDisks: z
    .array(extraDisk)
    .max(8, "the limit is 8 extra disks")
    .prefault([])
    .describe("Disks beside the boot disk."),
  machine: machineType.optional().describe("The machine type: `q35`, which passes PCI Express through, or `pc`."),
  bios: bios.optional().describe("The firmware. `ovmf` brings an EFI disk, with Secure Boot off."),
  numa: flag.optional().describe("Show the guest a NUMA topology."),
  pci: list(matching(/^[a-z][\w-]+$/i, "give the name of a PCI resource mapping, not a device's address"))
    .prefault([])
    .describe("PCI resource mappings to pass through."),
  bridge: bridge.optional().describe("The bridge of the first card. Default: the cluster's."),
  vlan: vlan.optional().describe("VLAN tag. Default: `proxmox.vlan`."),
  mtu: mtu.optional().describe("MTU of the first card. Default: `proxmox.mtu`."),
  networks: z
    .array(card)
    .max(MAX_CARDS, `the limit is ${MAX_CARDS} further cards`)
    .optional()
    .describe("Further network cards. The node's address and default route stay on the first."),
  image: image.optional().describe("In place of the cluster's `image`."),
  guest: groupGuest.optional().describe("Laid over the cluster's `guest`. Lists are added to."),
  agentConfig: optionMap
    .optional()
    .describe("Laid over `kubernetes.agentConfig`, or a server's `serverConfig`. Lists are added to."),
  labels: labels.prefault({}).describe("Node labels: a map, or `key=value` items."),
  taints: taints.prefault([]).describe("Node taints, as `key=value:Effect`."),
  hosts: list(hostName).optional().describe("The hosts to use, out of `proxmox.hosts`. Default: all."),
};

const run = {
  vmId: vmIds.describe("The first id of a run, or one id per machine. Default: a run worked out from the names."),
};

const backup = z.strictObject({
  schedule: line((text) =>
    /^(@(hourly|daily|weekly|monthly)|@every \w+|([\w*/,?-]+\s+){4}[\w*/,?-]+)$/.test(text)
      ? text.replace(/\s+/g, " ")
      : refuse('give a cron schedule such as "0 */12 * * *"'),
  )
    .prefault("0 */12 * * *")
    .describe("When to take a snapshot, in cron form."),
  retention: integer(1, 10000).prefault(5).describe("How many scheduled snapshots to keep."),
  s3: bucket.optional().describe("Also keep each snapshot in S3."),
});

export const controlPlane = z.strictObject({
  count: line((text) => (/^[135]$/.test(text) ? Number(text) : refuse("etcd needs an odd count; use 1, 3 or 5")))
    .prefault(1)
    .describe("1, 3 or 5 servers."),
  address: addresses.optional().describe("The first address of a run, one per server, or `dhcp` for a lone server."),
  ...run,
  ...machine,
  protect: flag.prefault(true).describe("Refuse a destroy, and fewer servers with no entry in `discardVolumesOn`."),
  backup: backup.prefault({}).describe("Snapshots of etcd."),
  restore: line((text) => (text.toLowerCase() === "latest" ? "latest" : text))
    .optional()
    .describe(
      "Restore etcd from a snapshot, once: its name on a server or in S3, a path such as `./file`, or `latest`.",
    ),
  survivor: line((text) => text.toLowerCase())
    .optional()
    .describe("After the loss of most servers: the name of the one that goes on alone, with its own data."),
  serverToken: secret((text) => text.trim().replace(/^K10[0-9a-f]+::server:/, ""))
    .optional()
    .describe("A saved `serverToken` output: to restore in a new stack, or to recover a stack that has lost it."),
});

export const workerPool = z.strictObject({
  count: integer(0, MAX_NODES).prefault(1).describe("How many workers, counting those under `remove`."),
  address: addresses.prefault(DHCP).describe("The first address of a run, one per worker, or `dhcp`."),
  ...run,
  ...machine,
  remove: list(line()).prefault([]).describe("Workers to leave out, by name. The others keep their names and ids."),
  maxUnavailable: integer(1, MAX_NODES).prefault(1).describe("How many workers an edit may drain at once."),
});

export const workerTemplate = z.strictObject({
  vmId: vmIds.describe("Its id, or one per host. With one id, each further host's copy adds 1000."),
  ...machine,
  name: dnsLabel.optional().describe("Its name. Default: `<name>-worker-template`."),
  hosts: list(hostName).optional().describe("The hosts that hold a copy. Default: one of `proxmox.hosts`."),
  join: flag.prefault(true).describe("Whether clones join the cluster. `false` makes a plain template."),
});

export type MachineSettings = z.output<z.ZodObject<typeof machine>>;
export type ControlPlaneSettings = z.output<typeof controlPlane>;
export type WorkerPoolSettings = z.output<typeof workerPool>;

/** What only a reboot can change. Released hashes hold these values in this order. */
export interface Hardware extends Pick<MachineSettings, "cores" | "sockets" | "cpuType" | "memory" | "disk" | "pci"> {
  extraDiskSizes: number[];
}

export function hardwareOf({ cores, sockets, cpuType, memory, disk, extraDisks, pci }: MachineSettings): Hardware {
  return { cores, sockets, cpuType, memory, disk, extraDiskSizes: extraDisks.map(({ size }) => size), pci };
}

/** The rest of the hardware, which no released hash holds. Empty for a machine that sets none of it. */
export function furtherHardwareOf({ machine, bios, numa, cache, ssd, mtu, ...lists }: MachineSettings): unknown[] {
  const cards = (lists.networks ?? []).map(({ address, ...plug }) => plug);
  const disks = lists.extraDisks.map((disk) => [disk.cache, disk.ssd, disk.mount && "mounted"]);
  const all = [machine, bios, numa, cache, ssd, mtu, cards, disks];
  return all.flat(2).some((value) => value !== undefined) ? [all] : [];
}
