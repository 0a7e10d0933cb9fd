import type { Card } from "../network";
import type { Result } from "../process";
import type { Disk } from "./disk";

/** The four files of a NoCloud drive. */
export interface Seed {
  userData: string;
  metaData: string;
  networkConfig: string;
  vendorData: string;
}

export interface GuestSpec extends Card {
  disk: Disk;
  furtherCards?: Card[];
  /** By its name under /dev/disk/by-id: the file behind each block device. They need `pluggedDisks`. */
  blockDevices?: Record<string, string>;
  seed?: Seed;
  /** A folder that the guest sees as /dev/disk/by-id. Each further disk is a folder in it. */
  pluggedDisks?: string;
  /** Time in the firmware: `boot` returns at once, and the system starts this much later. */
  delayMs?: number;
}

export interface GuestInterface {
  name: string;
  mac: string;
  addresses: { address: string; prefix: number }[];
}

export interface Guest {
  /** Runs a shell command as root, as on a console: it needs neither the network nor SSH. */
  exec(command: string): Promise<Result>;
  interfaces(): Promise<GuestInterface[]>;
  /** Is qemu-guest-agent installed and started? */
  agentRunning(): Promise<boolean>;
  /** False once the guest has been stopped or has powered itself off. A reboot keeps it true. */
  readonly running: boolean;
  /** Pulls the plug. The disk is kept. */
  stop(): Promise<void>;
}
