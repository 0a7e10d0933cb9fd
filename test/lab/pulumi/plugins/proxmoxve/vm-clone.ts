import { api, creationTask, poll, task } from "./client";
import { type Disk, driveOption, hardwareOptions, liveOptions, otherDrives, type Vm } from "./vm-options";

type Config = Record<string, string | undefined>;

const storeOf = (drive: string): string => drive.split(":")[0]!;

async function isOnSharedStorage(host: string, template: Config): Promise<boolean> {
  const drives = Object.entries(template).filter(
    ([key, value]) => /^(scsi|virtio|sata|ide)\d/.test(key) && value!.includes(":"),
  );
  const stores = drives.map(([, drive]) =>
    api<{ shared?: number }>("GET", `/nodes/${host}/storage/${storeOf(drive!)}/status`),
  );
  return (await Promise.all(stores)).every(({ shared }) => shared);
}

/** Proxmox clones to another host only from shared storage. Any other clone is made beside its template, and moved. */
export async function copyTemplate({ clone, nodeName, vmId, name, description, poolId }: Vm): Promise<void> {
  const { vmId: templateId, nodeName: host = nodeName, datastoreId: storage, full = true, retries = 1 } = clone!;
  const template = `/nodes/${host}/qemu/${templateId}`;
  const isDirect = host === nodeName || (await isOnSharedStorage(host, await api("GET", `${template}/config`)));
  const target = isDirect && host !== nodeName ? nodeName : undefined;
  const parameters = { newid: vmId, full: Number(full), name, description, pool: poolId, storage, target };
  await creationTask(retries, `${template}/clone`, parameters);

  const path = `/nodes/${target ?? host}/qemu/${vmId}`;
  await poll(1800, async () => !(await api<{ lock?: string }>("GET", `${path}/status/current`)).lock);
  if (!isDirect)
    await task("POST", `${path}/migrate`, { target: nodeName, "with-local-disks": 1, targetstorage: storage });
}

export async function configureClone(vm: Vm, path: string): Promise<void> {
  const copied = await api<Config>("GET", `${path}/config`);
  const cloudInitDrive = Object.keys(copied).find((key) => String(copied[key]).includes("cloudinit"));
  if (vm.initialization && cloudInitDrive) await api("PUT", `${path}/config`, { delete: cloudInitDrive });

  const { name, description, ...live } = liveOptions(vm);
  const options = { ...live, ...hardwareOptions(vm), ...otherDrives(vm) };
  const surplus = Object.keys(copied).filter((key) => /^(net\d|serial\d|hookscript)/.test(key) && !(key in options));
  await api("PUT", `${path}/config`, { ...options, delete: surplus.join() || undefined });
  for (const disk of vm.disks) await fitDisk(path, disk, copied[disk.interface]);
}

async function fitDisk(path: string, disk: Disk, drive: string | undefined): Promise<void> {
  const { interface: slot, datastoreId, size } = disk;
  const [, amount = 0, unit = "G"] = /size=([\d.]+)([MGT])/.exec(drive ?? "") ?? [];
  const present = Number(amount) * 1024 ** ("MGT".indexOf(unit) - 1);
  if (size < present) throw new Error(`disk resize failure: requested size (${size}G) is lower than current size`);
  await api("PUT", `${path}/config`, { [slot]: driveOption(disk, drive?.split(",")[0]) });
  if (!drive) return;
  if (storeOf(drive) !== datastoreId)
    await task("POST", `${path}/move_disk`, { disk: slot, storage: datastoreId, delete: 1 });
  if (size > present) await task("PUT", `${path}/resize`, { disk: slot, size: `${size}G` });
}
