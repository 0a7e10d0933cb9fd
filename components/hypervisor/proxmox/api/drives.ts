import type { VmConfig } from "./client";

/** Every slot that holds a disk, the cloud-init drive or a CD-ROM. */
export function driveSlotsOf(config: VmConfig): string[] {
  return Object.keys(config)
    .filter((key) => /^(scsi|virtio|sata|ide)\d+$/.test(key))
    .sort();
}

/** Such a disk is not the VM's own: it has another owner's id in its name, and outlives the VM. */
export function isCsiVolume(drive: string): boolean {
  return /^[^,]*\bvm-\d+-pvc-/.test(drive);
}

/** A restore of the VM makes each volume a disk of its own, and keeps the plugin's WWN, which spells PVC-ID. */
export function isVolumeCopy(drive: string): boolean {
  return drive.includes(",wwn=0x5056432d4944") && !isCsiVolume(drive);
}

export function diskSlotsOf(config: VmConfig): string[] {
  const isOwn = (drive: string): boolean =>
    !drive.includes("media=cdrom") && !isCsiVolume(drive) && !isVolumeCopy(drive);
  return driveSlotsOf(config).filter((slot) => isOwn(config[slot]!));
}

export function cloudInitSlotOf(config: VmConfig): string | undefined {
  return driveSlotsOf(config).find((slot) => config[slot]!.includes("cloudinit"));
}

export function bootSlotOf(config: VmConfig): string | undefined {
  const disks = diskSlotsOf(config);
  return [...`${config.boot};${config.bootdisk}`.split(/[=;,]/), ...disks].find((slot) => disks.includes(slot));
}

export function diskGib(drive: string): number {
  const [, amount = 0, unit = ""] = /\bsize=([\d.]+)([KMGT]?)/.exec(drive) ?? [];
  return Number(amount) * 1024 ** (" KMGT".indexOf(unit || " ") - 3);
}

export function volumeIn(drive: string): string {
  return drive.split(",", 1)[0]!;
}
