// A VM's inputs, as the options of Proxmox's API.
import type { Parameters } from "./client";

export interface Disk {
  interface: string;
  datastoreId: string;
  size: number;
  iothread?: boolean;
  discard?: string;
  cache?: string;
  ssd?: boolean;
  importFrom?: string;
}

export type Vm = {
  nodeName: string;
  vmId: number;
  name: string;
  description?: string;
  tags?: string[];
  poolId?: string;
  cpu?: { cores?: number; sockets?: number; type?: string; numa?: boolean };
  machine?: string;
  bios?: string;
  efiDisk?: { datastoreId: string; type: string };
  memory?: { dedicated?: number };
  disks: Disk[];
  cdrom?: { fileId: string; interface: string };
  clone?: { vmId: number; nodeName?: string; datastoreId?: string; full?: boolean; retries?: number };
  hostpcis?: { device: string; mapping: string; rombar?: boolean; pcie?: boolean }[];
  networkDevices?: { bridge: string; vlanId?: number; mtu?: number; macAddress?: string }[];
  serialDevices?: { device: string }[];
  operatingSystem?: { type: string };
  agent?: { enabled?: boolean; waitForIp?: { disabled?: boolean } };
  scsiHardware?: string;
  bootOrders?: string[];
  initialization?: {
    interface?: string;
    datastoreId?: string;
    ipConfigs?: { ipv4: { address: string; gateway?: string } }[];
    dns?: { servers: string[] };
    userAccount?: { username: string; keys: string[] };
    vendorDataFileId?: string;
    upgrade?: boolean;
  };
} & typeof DEFAULTS;

export const DEFAULTS = {
  started: true,
  template: false,
  onBoot: true,
  rebootAfterUpdate: true,
  stopOnDestroy: false,
  purgeOnDestroy: true,
  deleteUnreferencedDisksOnDestroy: true,
};

function properties(fields: Parameters): string {
  return Object.entries(fields)
    .flatMap(([key, value]) => (value === undefined ? [] : `${key}=${value}`))
    .join();
}

function numbered<Item>(prefix: string, items: Item[] = [], option: (item: Item) => string): Parameters {
  return Object.fromEntries(items.map((item, index) => [`${prefix}${index}`, option(item)]));
}

/** Those that a running VM takes at once. */
export function liveOptions({ name, description, tags, onBoot, networkDevices }: Vm): Parameters {
  return {
    name,
    description,
    tags: tags?.toSorted().join(";"),
    onboot: Number(onBoot),
    ...numbered("net", networkDevices, ({ bridge, vlanId, mtu, macAddress }) =>
      properties({ model: "virtio", macaddr: macAddress, bridge, tag: vlanId, mtu }),
    ),
  };
}

/** Those for which the provider would restart it. A block that is left out gets defaults, on a clone too. */
export function hardwareOptions(vm: Vm): Parameters {
  const { cpu, memory, agent, initialization: cloudInit } = vm;
  const keys = cloudInit?.userAccount?.keys.join("\n");
  const pci = vm.hostpcis?.map(({ device, mapping, rombar, pcie }) => [
    device,
    properties({ mapping, rombar: +!!rombar, pcie: pcie ? 1 : undefined }),
  ]);
  return {
    cores: cpu?.cores ?? 1,
    sockets: cpu?.sockets ?? 1,
    cpu: properties({ cputype: cpu?.type ?? "qemu64" }),
    numa: cpu?.numa ? 1 : undefined,
    machine: vm.machine,
    bios: vm.bios,
    memory: memory?.dedicated ?? 512,
    balloon: 0,
    agent: properties({ enabled: Number(agent?.enabled ?? false), fstrim_cloned_disks: 0, type: "virtio" }),
    ostype: vm.operatingSystem?.type ?? "other",
    scsihw: vm.scsiHardware,
    boot: vm.bootOrders && `order=${vm.bootOrders.join(";")}`,
    ...numbered("serial", vm.serialDevices, ({ device }) => device),
    ...(Object.fromEntries(pci ?? []) as Parameters),
    ...numbered("ipconfig", cloudInit?.ipConfigs, ({ ipv4 }) => properties({ gw: ipv4.gateway, ip: ipv4.address })),
    nameserver: cloudInit?.dns?.servers.join(" "),
    ciuser: cloudInit?.userAccount?.username,
    sshkeys: keys && encodeURIComponent(keys),
    cicustom: cloudInit?.vendorDataFileId && `vendor=${cloudInit.vendorDataFileId}`,
    ciupgrade: cloudInit && Number(cloudInit.upgrade ?? true),
  };
}

/** With no `cdrom`, the host's own drive is attached. */
export function otherDrives({
  cdrom = { fileId: "cdrom", interface: "ide3" },
  initialization,
  efiDisk,
}: Vm): Parameters {
  const { interface: slot = "ide2", datastoreId = "local-lvm" } = initialization ?? {};
  return {
    [cdrom.interface]: `file=${cdrom.fileId},media=cdrom`,
    ...(initialization && { [slot]: `file=${datastoreId}:cloudinit` }),
    efidisk0: efiDisk && `file=${efiDisk.datastoreId}:1,efitype=${efiDisk.type}`,
  };
}

/** `file` is a volume that the VM has already. */
export function driveOption(
  { datastoreId, size, importFrom, discard, iothread, cache, ssd }: Disk,
  file?: string,
): string {
  const fields = {
    "import-from": importFrom,
    discard,
    cache,
    iothread: iothread ? 1 : undefined,
    ssd: ssd ? 1 : undefined,
  };
  return properties({ file: file ?? `${datastoreId}:${importFrom ? 0 : size}`, ...fields });
}
