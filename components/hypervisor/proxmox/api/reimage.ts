// New disks for the same VM. Nothing is deleted, so it stays in its backup jobs and in HA, and keeps its firewall rules.
import type { Options, ProxmoxSystem, Shape } from "../../control";
import { readVmNotes, type Rebuild, withRebuild } from "../../vm-notes";
import { type Access, type ListedVm, readConfig, runTask, type VmConfig, vmPath } from "./client";
import { boardEdit } from "./devices";
import { cloudInitSlotOf, diskGib, diskSlotsOf, driveSlotsOf, isVolumeCopy, volumeIn } from "./drives";
import { editNotes, ownershipLineIn } from "./ownership";
import { awaitArrival, isRunning, setPower } from "./power";
import { withTemplateOn } from "./template-copy";

const COPY_MINUTES = 60;

/** `null` deletes the option. */
type Edit = NonNullable<Rebuild["before"]>;

interface Reimaging {
  vm: ListedVm;
  shape: Shape;
  system: ProxmoxSystem;
  rebuild: Rebuild;
}

/** Leaves the VM off, on the system's host. */
export async function reimage(access: Access, clusterId: string, job: Reimaging): Promise<ListedVm> {
  const { host, source, bootDisk } = job.system;
  await stop(access, job.vm);
  if (job.vm.node !== host) {
    const move = { target: host, targetstorage: bootDisk.datastore };
    await runTask(access, "POST", `${vmPath(job.vm)}/migrate`, move, COPY_MINUTES);
    await awaitArrival(access, job.vm, host);
  }
  const vm = { ...job.vm, node: host };
  if (typeof source === "string") await swapDisks(access, { ...job, vm }, { [bootDisk.slot]: source });
  else {
    const template: ListedVm = { type: "qemu", node: source.host, vmid: source.vmId };
    await withTemplateOn(access, clusterId, { template, host, datastore: bootDisk.datastore }, async (original) => {
      const config = await readConfig(access, original);
      const volumes = diskSlotsOf(config).map((slot) => [slot, volumeIn(config[slot]!)] as const);
      await swapDisks(access, { ...job, vm }, Object.fromEntries(volumes));
    });
  }
  await setFirstBoot(access, { ...job, vm });
  return vm;
}

/** `sources` are the volumes to import, by slot. A disk that is pushed out or deleted becomes `unusedN`. */
async function swapDisks(access: Access, { vm, shape, system, rebuild }: Reimaging, sources: Options): Promise<void> {
  const { slot: bootSlot, datastore, iothread } = system.bootDisk;
  const config = await readConfig(access, vm);
  const old = [...diskSlotsOf(config), ...driveSlotsOf(config).filter((slot) => isVolumeCopy(config[slot]!))];
  const imports = Object.entries(sources).map(([slot, volume]) => {
    const thread = slot === bootSlot && iothread ? ",iothread=1" : "";
    return [slot, `${datastore}:0,import-from=${volume},discard=on${thread}`] as const;
  });
  const edit: Edit = {
    ...boardEdit(config, shape.devices!),
    ...Object.fromEntries(old.map((slot) => [slot, null])),
    ...Object.fromEntries(imports),
    ...Object.fromEntries(shape.disks.slice(1).map(({ slot, options }) => [slot!, options!])),
    scsihw: system.controller,
    boot: `order=${bootSlot}`,
  };
  const before = Object.fromEntries(Object.keys(edit).map((option) => [option, config[option] ?? null]));
  // In a call of its own: Proxmox applies the options of one call in any order, and may fail between two.
  await editNotes(access, vm, (line) => withRebuild(line, { ...rebuild, before }));
  await configure(access, vm, edit);
  const { size } = shape.disks[0]!;
  if (diskGib((await readConfig(access, vm))[bootSlot]!) < size)
    await runTask(access, "PUT", `${vmPath(vm)}/resize`, { disk: bootSlot, size: `${size}G` });
}

async function setFirstBoot(access: Access, { vm, shape, system }: Reimaging): Promise<void> {
  if (!system.cloudInitDrive) return;
  // Its slot or its storage may be another now. Its content is made at each start.
  const present = cloudInitSlotOf(await readConfig(access, vm));
  if (present) await configure(access, vm, { [present]: null });
  const options = Object.entries(system.cloudInit).map(([option, value]) => [option, value || null] as const);
  const drive = { [system.cloudInitDrive]: `${shape.devices!.datastore}:cloudinit` };
  await configure(access, vm, { ...drive, ...Object.fromEntries(options) });
}

export async function restoreDisks(access: Access, vm: ListedVm): Promise<void> {
  const config = await readConfig(access, vm);
  const { before } = readVmNotes(ownershipLineIn(config.description!)).rebuild ?? {};
  if (!before) return;
  await stop(access, vm);
  await configure(access, vm, { ...before, cicustom: null });
  const newer = Object.keys(before).flatMap((option) => config[option] ?? []);
  await freeUnused(access, vm, newer);
  await editNotes(access, vm, (line) => withRebuild(line));
}

export function freeOldDisks(access: Access, vm: ListedVm, { before = {} }: Rebuild): Promise<void> {
  return freeUnused(
    access,
    vm,
    Object.values(before).flatMap((value) => value ?? []),
  );
}

/** Those of these drives that the VM no longer uses. Any other unused disk is its owner's. */
async function freeUnused(access: Access, vm: ListedVm, drives: string[]): Promise<void> {
  const volumes = drives.map(volumeIn);
  for (const [slot, volume] of Object.entries(await readConfig(access, vm))) {
    if (!/^unused\d+$/.test(slot) || !volumes.includes(volume!)) continue;
    await configure(access, vm, { [slot]: null }).catch((error: Error) => {
      if (!error.message.includes("still in use")) throw error;
      console.warn(`VM ${vm.vmid} keeps ${volume} as ${slot}, since a snapshot holds it`);
    });
  }
}

async function stop(access: Access, vm: ListedVm): Promise<void> {
  if (await isRunning(access, vm)) await setPower(access, vm, "stop");
}

/** By POST, which is a task: a PUT that another host passes on is cut off after 30 s. */
async function configure(access: Access, vm: ListedVm, edit: Edit): Promise<void> {
  const config: VmConfig = await readConfig(access, vm);
  const changes = Object.entries(edit).filter(([option, value]) => value !== (config[option] ?? null));
  const deleted = changes.flatMap(([option, value]) => (value === null ? option : []));
  const parameters = {
    ...(Object.fromEntries(changes.filter(([, value]) => value !== null)) as Options),
    ...(deleted.length > 0 && { delete: deleted.join() }),
  };
  if (changes.length > 0) await runTask(access, "POST", `${vmPath(vm)}/config`, parameters, COPY_MINUTES);
}
