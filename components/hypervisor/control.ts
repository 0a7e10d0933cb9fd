// What is seen of a live machine, and what can be done to one.
import type { VmNotes, Rebuild } from "./vm-notes";

/** Where one of the stack's nodes may be found. */
export interface MachineClaim {
  key: string;
  name: string;
  vmId: number;
}

/** What only a reboot changes. A hypervisor leaves out what it cannot tell. */
export interface FixedAtBoot {
  cores: number;
  sockets: number;
  memory: number;
  cpuType?: string;
  pci?: string;
  /** Stands for all of the hardware. */
  digest?: string;
}

export interface ObservedMachine extends MachineClaim, VmNotes {
  /** Absent where there is only one. */
  host?: string;
  /** Its host is down. Then nothing below is known, not even that it is ours. */
  isOutOfReach?: boolean;
  isRunning: boolean;
  /** The task that holds it, such as `backup`. */
  lock?: string;
  isProtected?: boolean;
  hasHaFailed?: boolean;
  /** Its first MAC address, or libvirt's UUID. */
  hardwareId: string;
  hardware: FixedAtBoot;
  bootSlot: string;
  /** Its own, in GiB by slot. */
  disks: Record<string, number>;
  /** The disks that the CSI plugin has attached, as `storage:name`. */
  volumes?: string[];
  /** What a restore of the VM has made of those: disks of its own, which the guest takes for the volumes. */
  volumeCopies?: string[];
  /** Absent where `hardware.digest` stands for them. */
  devices?: ObservedDevices;
  /** It uses nothing that its host alone has. */
  canMigrate?: boolean;
  /** The host that it left for that host's maintenance, and goes back to. */
  home?: string;
}

/** By name, such as `bios`. A disk's are named after its slot too, as in `scsi0.cache`. */
export type Options = Record<string, string>;

/** A further card of ours. Its MAC address tells it from one that was added by hand. */
export interface Card {
  mac: string;
  bridge: string;
  vlan?: number;
  mtu?: number;
}

export interface ObservedDevices {
  options: Options;
  /** The names of the options that the settings have given it so far. */
  given: string[];
  /** By slot. */
  cards: Record<string, Card>;
}

export interface WantedDevices {
  given: Options;
  /** What an option goes back to when the settings no longer give it. */
  otherwise: Options;
  cards: Card[];
  /** Where an EFI disk goes. */
  datastore: string;
}

export interface ObservedHost {
  name: string;
  isUp: boolean;
  /** It is down, say other hosts that have quorum. */
  isOutvoted?: boolean;
  /** False for one that has been taken out of the hypervisor's cluster, and still has VMs listed. */
  isMember: boolean;
  /** Everyone's, with the MiB that each takes when it runs. */
  guests: { vmId: number; name?: string; memory: number }[];
}

/** For a host of the settings that is not up. `members` are the hosts that Proxmox has. */
export function absentHostFix(host: string, members: string[]): string {
  return members.includes(host)
    ? "that host is down; start it, or list it under maintenance.hosts"
    : `there is no such host; Proxmox has ${members.join(", ")}`;
}

export interface WantedDisk {
  /** Absent for the boot disk, which stays wherever the machine has it. */
  slot?: string;
  /** Where it goes when a volume is in its slot. */
  spareSlot?: string;
  size: number;
  /** The hypervisor's own words for a new one. */
  options?: string;
  /** As in `WantedDevices`. */
  given?: Options;
}

export function slotOn(
  { disks, bootSlot }: ObservedMachine,
  { slot = bootSlot, spareSlot = slot }: WantedDisk,
): string {
  return spareSlot in disks && !(slot in disks) ? spareSlot : slot;
}

/** A live machine as the settings want it. */
export interface Shape {
  hardware: FixedAtBoot;
  disks: WantedDisk[];
  devices?: WantedDevices;
  /** What changes with no reboot, by the name of its setting. */
  details: Record<string, string>;
  /** Proxmox: the provider has not been given this run's edits, so every one is made here. */
  isBeyondProvider?: boolean;
  /** libvirt: the domain, as shell variables. */
  variables?: string;
}

/** What a rebuild puts on a machine. It has the part of its own hypervisor. */
export interface System {
  /** Absent where it cannot be delivered, and then it is learned at the first login. */
  hostKey?: string;
  proxmox?: ProxmoxSystem;
  /** The image and the seed, as shell variables. */
  libvirt?: string;
}

export interface ProxmoxSystem {
  host: string;
  /** The volume of a cloud image, or the template to copy. */
  source: string | { vmId: number; host: string };
  bootDisk: { slot: string; datastore: string; iothread: boolean };
  controller: string;
  /** A slot, or empty for none. */
  cloudInitDrive: string;
  cloudInit: Options;
}

/** All that is done to a live machine. Pulumi's providers only make one. */
export interface Control {
  /** Ours alone, by key. It never takes a machine that it cannot see or read for one that is gone. */
  observe(claims: MachineClaim[]): Promise<Record<string, ObservedMachine>>;
  start(machine: ObservedMachine, shape?: Shape): Promise<void>;
  markSetUp(machine: ObservedMachine, hostKey?: string): Promise<void>;
  applyDetails(machine: ObservedMachine, shape: Shape): Promise<void>;
  /** Grows the disks, shuts the machine down, and starts it with the new hardware. */
  reboot(machine: ObservedMachine, shape: Shape): Promise<void>;
  /** Gives the same machine new disks, keeps the old ones aside, and starts it. It notes `rebuild` first. */
  reimage(machine: ObservedMachine, shape: Shape, system: System, rebuild: Rebuild): Promise<void>;
  /** Takes that back from any point, and leaves the machine off. */
  restoreDisks(machine: ObservedMachine): Promise<void>;
  freeOldDisks(machine: ObservedMachine): Promise<void>;
  /** Undefined while it has none. Absent where a rebuilt machine is sure to get its old lease. */
  leaseOf?(machine: ObservedMachine): Promise<string | undefined>;
  editNotes(machine: ObservedMachine, edit: (ourLine: string) => string): Promise<void>;
  shutDown(machine: ObservedMachine): Promise<void>;
  remove(machine: ObservedMachine): Promise<void>;
  /** For when the cluster goes: removes our files, and the disks that have outlived their machines. */
  removeRemains(): Promise<unknown>;
  /** Absent where there is only one host. */
  hosts?: HostControl;
}

/** A VM that has disks of the CSI plugin. */
export interface VolumeHolder {
  name: string;
  vmId: number;
  host: string;
  /** A node of this cluster, or a clone of its template. */
  isOurs: boolean;
  volumes: string[];
}

export interface ObservedVolumes {
  holders: VolumeHolder[];
  /** All of the plugin's, as `storage:name`. */
  disks: string[];
  /** Where a disk may be that `disks` lacks, as `host/storage`, `host/*`, or `/storage` for a shared one. */
  unseen: string[];
}

export interface HostControl {
  observe(): Promise<ObservedHost[]>;
  /** The API address that answers. */
  endpoint(): Promise<string>;
  /** Pulls the plug. */
  stop(machine: ObservedMachine): Promise<void>;
  /** Takes these disks of the CSI plugin out of the VM. Their data stays. */
  unplug(machine: ObservedMachine, volumes: string[]): Promise<void>;
  awaitBackup(machine: ObservedMachine): Promise<void>;
  /** The disks of this owner on every storage that answers, each in words. */
  listVolumes(ownerId: number): Promise<string[]>;
  observeVolumes(): Promise<ObservedVolumes>;
  /** Shuts the VM down, takes the CSI plugin's disks out of it, and starts it again if it ran. */
  freeVolumes(holder: VolumeHolder): Promise<void>;
  /** Live. `home` is where it should return to, if that is not `target`. */
  migrate(machine: ObservedMachine, target: string, home: string): Promise<void>;
}
