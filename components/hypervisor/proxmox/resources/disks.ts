// A machine's own disks: which slot each takes, and with which options.
import type { PlannedMachine } from "../../../settings/plan";
import type { Options } from "../../control";
import type { Layout } from "../providers/source-template";
import type { Datacenter } from "./datacenter";

/** The CSI plugin takes slots from the bottom. */
const LAST_SLOT = 30;

export interface Disk {
  slot: string;
  /** Where an extra disk goes when a volume is in its slot. */
  spareSlot: string;
  datastoreId: string;
  size: number;
  iothread: boolean;
  cache?: string;
  ssd?: boolean;
}

/** The boot disk first. */
export function disksOf({ proxmox }: Datacenter, { settings }: PlannedMachine, layout: Layout): Disk[] {
  const extraSlots = freeSlots(
    layout,
    Array.from({ length: LAST_SLOT }, (_, index) => `scsi${index + 1}`),
  );
  const all: typeof settings.extraDisks = [{ size: settings.disk }, ...settings.extraDisks];
  return all.map(({ size, datastore, cache = settings.cache, ssd = settings.ssd }, index) => {
    const slot = index === 0 ? layout.bootDisk : extraSlots[index - 1]!;
    return {
      slot,
      spareSlot: extraSlots.at(-index)!,
      datastoreId: datastore ?? settings.diskDatastore ?? proxmox.diskDatastore,
      size,
      iothread: settings.ioThread && takesIoThread(slot, layout),
      cache,
      // A VirtIO disk has no such option.
      ssd: slot.startsWith("virtio") ? undefined : ssd,
    };
  });
}

/** With any other controller Proxmox ignores the thread, and warns at every start. */
function takesIoThread(slot: string, { controller }: Layout): boolean {
  return slot.startsWith("virtio") || (slot.startsWith("scsi") && controller === "virtio-scsi-single");
}

export function freeSlots({ takenSlots }: Layout, slots: string[]): string[] {
  return slots.filter((slot) => !takenSlots.includes(slot));
}

/** udev names a disk after its slot. */
export function diskPathsOf(datacenter: Datacenter, planned: PlannedMachine, layout: Layout): string[][] {
  return disksOf(datacenter, planned, layout)
    .slice(1)
    .map(({ slot, spareSlot }) =>
      [slot, spareSlot].map((it) => `/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-${it}`),
    );
}

/** Those that are set, as a VM's config spells them. */
export function asOptions(values: Record<string, string | number | boolean | undefined>): Options {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, it]) => [name, String(typeof it === "boolean" ? Number(it) : it)]));
}
