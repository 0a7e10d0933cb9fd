// What the ledger remembers of each machine, and how that follows what is found.
import { randomBytes } from "node:crypto";
import type { MachineClaim, ObservedMachine } from "../hypervisor/control";

export interface NodeClaim extends MachineClaim {
  isServer: boolean;
}

export interface MachineRecord {
  /** A new one has Pulumi make the machine anew. */
  identity: string;
  /** Stands again if the machine turns up before it has been made anew, as from a backup. */
  earlierIdentity?: string;
  isRemade: boolean;
  madeOn: string;
  host: string;
  /** Set for good by a migration: from then on, state may name the wrong host. */
  hasMoved: boolean;
  /** True from when the settings drop it until it is back in service. Such a server was not lost. */
  hasLeft?: boolean;
}

export function newRecord(host: string, identity = randomBytes(4).toString("hex")): MachineRecord {
  return { identity, isRemade: false, madeOn: host, host, hasMoved: false };
}

export function recordOfMissing(earlier: MachineRecord | undefined, host: string): MachineRecord {
  const earlierIdentity = earlier?.earlierIdentity ?? earlier?.identity;
  return { ...newRecord(host), earlierIdentity, isRemade: earlier !== undefined, hasLeft: earlier?.hasLeft };
}

/** `isOutdated`: a setting has changed that counts at first boot only. */
export function recordOfFound(
  earlier: MachineRecord,
  found: ObservedMachine,
  { host, isOutdated }: { host: string; isOutdated: boolean },
): MachineRecord {
  const isAsRecorded = found.identity === earlier.identity;
  if (found.isBlank && isOutdated) return { ...newRecord(host), isRemade: true, hasLeft: earlier.hasLeft };
  if (found.isBlank && !isAsRecorded) return { ...earlier, isRemade: true };
  const foundOn = found.host ?? earlier.madeOn;
  return {
    identity: isAsRecorded ? earlier.identity : (earlier.earlierIdentity ?? earlier.identity),
    isRemade: false,
    madeOn: earlier.madeOn,
    host: foundOn,
    hasMoved: earlier.hasMoved || foundOn !== earlier.madeOn,
    hasLeft: (earlier.hasLeft && found.isBlank) || undefined,
  };
}
