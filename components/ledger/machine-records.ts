// What the ledger remembers of each machine, and how that follows what is found.
import { randomBytes } from "node:crypto";
import type { MachineClaim, ObservedMachine } from "../hypervisor/control";
import type { Build, Contact } from "../hypervisor/vm-notes";

export interface NodeClaim extends MachineClaim {
  isServer: boolean;
  /** As the settings have it now. */
  build: Build;
}

export interface MachineRecord {
  /** A new one has Pulumi make the machine anew. */
  identity: string;
  build: Build;
  /** Stands again if the machine turns up before it has been made anew, as from a backup. */
  earlier?: Pick<MachineRecord, "identity" | "build">;
  isRemade: boolean;
  madeOn: string;
  host: string;
  /** Set for good by a migration: from then on, state may name the wrong host. */
  hasMoved: boolean;
  /** True from when the settings drop it until it is back in service. Such a server was not lost. */
  hasLeft?: boolean;
  /** The identity in its notes, where that is another: state is older than the machine, or newer. */
  notedAs?: string;
  /** In place of `identity`, for the steps that run once for each machine. */
  origin?: string;
  /** The rest is as in `KnownMachine`. */
  rebuild?: { build: Build; host: string };
  contact?: Contact;
  isSetUp?: boolean;
  hostKey?: string;
}

export function newRecord(host: string, build: Build, identity = randomBytes(4).toString("hex")): MachineRecord {
  return { identity, build, isRemade: false, madeOn: host, host, hasMoved: false };
}

/** A number never goes down, so one that is removed and put back rebuilds nothing. */
export function laterBuild(made: Build | undefined, { image, numbers }: Build): Build {
  const highest = Object.entries(numbers).map(([key, number]) => [key, Math.max(number, made?.numbers[key] ?? 0)]);
  return { image, numbers: Object.fromEntries(highest) as Build["numbers"] };
}

export function recordOfMissing(known: MachineRecord | undefined, host: string, wanted: Build): MachineRecord {
  const fresh = newRecord(host, laterBuild(known?.build, wanted));
  if (!known) return fresh;
  const { identity, build, earlier = { identity, build }, hasLeft } = known;
  return { ...fresh, earlier, isRemade: true, hasLeft };
}

/** `isOutdated`: a setting has changed that counts at first boot only. */
export function recordOfFound(
  known: MachineRecord,
  found: ObservedMachine,
  { host, wanted, isOutdated }: { host: string; wanted: Build; isOutdated: boolean },
): MachineRecord {
  const isAsRecorded = found.identity === known.identity;
  if (found.isUnprovisioned && isOutdated)
    return { ...newRecord(host, laterBuild(known.build, wanted)), isRemade: true, hasLeft: known.hasLeft };
  if (found.isUnprovisioned && !isAsRecorded) return { ...known, isRemade: true, rebuild: undefined };
  const { identity, build } = isAsRecorded ? known : (known.earlier ?? known);
  // One that a run unknown to this state has made may be due for nothing, though its notes do not say.
  const isUnheardOf = ![undefined, identity, known.notedAs].includes(found.identity);
  const witnessed = found.build ?? (isUnheardOf ? wanted : build);
  const foundOn = found.host ?? known.madeOn;
  return {
    identity,
    notedAs: found.isOutOfReach ? known.notedAs : found.identity === identity ? undefined : found.identity,
    build: laterBuild(build, { ...witnessed, numbers: { ...build.numbers, ...witnessed.numbers } }),
    isSetUp: !found.isUnprovisioned,
    isRemade: false,
    madeOn: known.madeOn,
    host: foundOn,
    hasMoved: known.hasMoved || foundOn !== known.madeOn,
    hasLeft: (known.hasLeft && found.isUnprovisioned) || undefined,
    origin: known.origin,
    hostKey: found.isOutOfReach ? known.hostKey : found.hostKey,
    contact: found.isOutOfReach ? known.contact : found.contact,
  };
}

export function isRaised(made: Build | undefined, wanted: Build): boolean {
  return Object.entries(wanted.numbers).some(([key, number]) => number > (made?.numbers[key] ?? 0));
}
