import { readFileSync } from "node:fs";
import { Disk } from "../../guests";
import type { Call } from "../api/call";
import { badParameters, fail, forbidden } from "../api/errors";
import type { Datacenter } from "../datacenter";
import { GiB, splitVolumeId, type Store, virtualSize } from "../storage";
import { isCloudInit, type Volume, volumeId } from "../volumes";
import { canAccessVolume } from "./permissions";
import { type Drive, isDriveKey, parseDrive, printDrive } from "./properties";
import type { Changes, Config, Vm } from "./vm";

const smallVolume = 4 * 1024 ** 2;

/** `store:8` asks for a new disk of 8 GiB, and `store:cloudinit` for a cloud-init drive. */
function requestIn({ file }: Drive): { storeId: string; amount: string } | undefined {
  const [, storeId, amount] = /^([^:/]+):(\d+(?:\.\d+)?|cloudinit)$/.exec(file) ?? [];
  return storeId && amount ? { storeId, amount } : undefined;
}

function drivesIn(options: Config): [string, Drive][] {
  return Object.entries(options).flatMap(([key, value]) => (isDriveKey(key) ? [[key, parseDrive(String(value))]] : []));
}

export function storeForDisks(call: Call, id: string): Store {
  call.require(`/storage/${id}`, "Datastore.AllocateSpace");
  const store = call.datacenter.storage.store(id);
  if (store.content.includes("images")) return store;
  throw badParameters({ storage: `storage '${id}' does not support vm images` });
}

/** The checks that Proxmox makes before it starts a task. */
export function checkDrives(call: Call, options: Config): void {
  for (const [key, drive] of drivesIn(options)) {
    const request = requestIn(drive);
    if (request) storeForDisks(call, request.storeId);
    const volume = call.datacenter.volumes.find(call.host.name, drive.file);
    if (volume && !canAccessVolume(call, drive.file)) throw forbidden(`/vms/${volume.owner}`, "VM.Config.Disk");
    const source = drive["import-from"];
    if (!source) continue;
    if (request?.amount !== "0") {
      throw badParameters({ [key]: "'import-from' requires special syntax - use <storage ID>:0,import-from=<source>" });
    }
    if (source.startsWith("/")) fail("Only root can pass arbitrary filesystem paths.");
    const { storeId, name } = splitVolumeId(source);
    const type = /^(iso|snippets)\//.exec(name)?.[1];
    if (type) throw badParameters({ [key]: `${source} has wrong type '${type}' - needs to be 'images' or 'import'` });
    const owner = /(?:^|\/)(?:vm|base)-(\d+)-/.exec(name)?.[1];
    if (owner) call.vmWithId(Number(owner), "VM.Clone");
    else if (!canAccessVolume(call, source))
      throw forbidden(`/storage/${storeId}`, "Datastore.AllocateSpace|Datastore.Audit");
  }
}

/** Makes the volumes that the options ask for, and returns the options with those volumes in place. */
export async function allocateDrives(datacenter: Datacenter, vm: Vm, options: Config): Promise<Config> {
  const allocated = { ...options };
  for (const [key, drive] of drivesIn(options)) {
    if (drive.file === "none" || drive.file === "cdrom" || datacenter.storage.find(vm.host, drive.file)) continue;
    allocated[key] = attach(drive, await volumeFor(datacenter, vm, key, drive));
  }
  return allocated;
}

async function volumeFor({ storage, volumes }: Datacenter, vm: Vm, key: string, drive: Drive): Promise<Volume> {
  const request = requestIn(drive);
  if (!request) return volumes.get(vm.host, drive.file);
  const store = storage.store(request.storeId);
  const place = { store, host: vm.host, owner: vm.id, format: drive.format ?? "raw" };
  if (request.amount === "cloudinit") {
    return volumes.allocate({ ...place, format: store.path ? "qcow2" : "raw", size: smallVolume }, "cloudinit");
  }
  const source = drive["import-from"];
  if (!source) {
    const size = /^(efidisk|tpmstate)/.test(key) ? smallVolume : Number(request.amount) * GiB;
    return volumes.allocate({ ...place, size }, "disk");
  }
  const original = volumes.find(vm.host, source);
  if (original) return copyVolume(volumes, original, { ...place, format: drive.format });
  const image = storage.file(vm.host, source);
  const size = virtualSize(image.name, readFileSync(image.path));
  const volume = await volumes.allocate({ ...place, format: store.path ? place.format : "raw", size }, "disk");
  volume.disk = Disk.fromImage("debian");
  return volume;
}

export async function copyVolume(
  volumes: Datacenter["volumes"],
  original: Volume,
  target: { store: Store; host: string; owner: number; format?: string; base?: Volume },
): Promise<Volume> {
  const format = target.store.path ? (target.format ?? original.format) : "raw";
  const kind = isCloudInit(original) ? "cloudinit" : "disk";
  const copy = await volumes.allocate({ ...target, format, size: original.size }, kind);
  copy.disk = original.disk?.copy();
  return copy;
}

/** The drive's normal form once it holds this volume. */
export function attach(drive: Drive, volume: Volume): string {
  const own = isCloudInit(volume) ? { media: "cdrom" } : { size: String(volume.size) };
  return printDrive({ ...drive, ...own, file: volumeId(volume), format: undefined, "import-from": undefined });
}

/** The drives of a VM that hold a volume. */
export function attachedVolumes({ volumes }: Datacenter, vm: Vm): { key: string; drive: Drive; volume: Volume }[] {
  return vm.drives.flatMap(([key, drive]) => {
    const volume = volumes.find(vm.host, drive.file);
    return volume ? [{ key, drive, volume }] : [];
  });
}

/** A detached disk becomes `unusedN`; a detached cloud-init drive, or a deleted `unusedN`, is freed. */
export function settleDetachedVolumes({ volumes }: Datacenter, vm: Vm, changes: Changes = {}): void {
  for (const [key, value] of Object.entries(vm.config).filter(([name]) => name.startsWith("unused"))) {
    const isDeleted = key in changes && changes[key] === undefined;
    if (isDeleted) volumes.free([volumes.get(vm.host, String(value))]);
    if (isDeleted || vm.drives.some(([, { file }]) => file === value)) delete vm.config[key];
  }
  const named = [...Object.values(vm.config), ...Object.values(vm.pending)].flatMap((value) =>
    String(value).split(","),
  );
  for (const volume of volumes.ownedBy(vm.id).filter((owned) => !owned.isStray && !named.includes(volumeId(owned)))) {
    let index = 0;
    while (`unused${index}` in vm.config) index++;
    if (isCloudInit(volume)) volumes.free([volume]);
    else vm.config[`unused${index}`] = volumeId(volume);
  }
}
