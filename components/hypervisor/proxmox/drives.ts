// Dynamic providers store this code in state. Keep it small.
import type { VmConfig } from "./api";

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

export function diskSlotsOf(config: VmConfig): string[] {
  return driveSlotsOf(config).filter((slot) => !config[slot]!.includes("media=cdrom") && !isCsiVolume(config[slot]!));
}

export function bootSlotOf(config: VmConfig): string | undefined {
  const disks = diskSlotsOf(config);
  return [...`${config.boot};${config.bootdisk}`.split(/[=;,]/), ...disks].find((slot) => disks.includes(slot));
}

export function diskGib(drive: string): number {
  const [, amount = 0, unit = ""] = /\bsize=([\d.]+)([KMGT]?)/.exec(drive) ?? [];
  return Number(amount) * 1024 ** (" KMGT".indexOf(unit || " ") - 3);
}
