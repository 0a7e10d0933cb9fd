// What is seen of a live machine, and what can be done to one.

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

export interface ObservedMachine extends MachineClaim {
  /** Absent where there is only one. */
  host?: string;
  isRunning: boolean;
  /** True until its first set-up has succeeded. So far it holds nothing, and may be made anew. */
  isBlank: boolean;
  /** What it was told at its making. Absent on a machine of an earlier state format. */
  identity?: string;
  /** What earlier state formats took for its identity: the MAC address, or the UUID. */
  formerIdentity: string;
  hardware: FixedAtBoot;
  bootSlot: string;
  /** GiB by slot. */
  disks: Record<string, number>;
}

export interface WantedDisk {
  /** Absent for the boot disk, which stays wherever the machine has it. */
  slot?: string;
  size: number;
  /** The hypervisor's own words for a new one. */
  options?: string;
}

/** A live machine as the settings want it. */
export interface Shape {
  hardware: FixedAtBoot;
  disks: WantedDisk[];
  /** What changes with no reboot, by the name of its setting. */
  details: Record<string, string>;
  /** Proxmox: the provider cannot reach the VM, so every edit is made here. */
  hasMoved?: boolean;
  /** libvirt: the domain, as shell variables. */
  variables?: string;
}

/** All that is done to a live machine. Pulumi's providers only make one. */
export interface Control {
  /** Ours alone, by key. It fails rather than take a machine that it cannot see for one that is gone. */
  observe(claims: MachineClaim[]): Promise<Record<string, ObservedMachine>>;
  start(machine: ObservedMachine, shape?: Shape): Promise<void>;
  markSetUp(machine: ObservedMachine): Promise<void>;
  applyDetails(machine: ObservedMachine, shape: Shape): Promise<void>;
  /** Grows the disks, shuts the machine down, and starts it with the new hardware. */
  reboot(machine: ObservedMachine, shape: Shape): Promise<void>;
  remove(machine: ObservedMachine): Promise<void>;
  /** For when the cluster goes: removes the disks that have outlived their machines, where any can. */
  removeRemains?(): Promise<unknown>;
}
