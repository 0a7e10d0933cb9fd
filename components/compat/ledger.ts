// A stored ledger of any state format, as today's.
import { isDeepStrictEqual } from "node:util";
import type { MachineClaim } from "../hypervisor/control";
import { type MachineRecord, newRecord } from "../ledger/machine-records";
import type { LedgerState, Found } from "../ledger/state";
import { type Inherited, NOTHING_INHERITED } from "./inherited";

/** Raise it when older code would misread what this code leaves in state or on a node. Format 1 recorded no number. */
export const STATE_FORMAT = 4;

/** What a ledger holds only because of earlier formats. */
export interface Legacy {
  format: number;
  inherited: Inherited;
  /** Becomes `inherited` in the run that finds an earlier format. */
  inheritable: Inherited;
  /** True for a stack from before format 3, whose state may hold scripts that run when they are dropped. */
  hadDeleteScripts: boolean;
  /** As in `Retention`. */
  unretainedOn: string[];
  /** Format 3's mark of a ledger that has records. */
  reviewedAt: number;
}

export type StoredLedger = LedgerState & Legacy;

/** The program's inputs. A stack that is new keeps them. */
export function firstLegacy(inheritable = NOTHING_INHERITED): Legacy {
  return {
    format: STATE_FORMAT,
    inherited: NOTHING_INHERITED,
    inheritable,
    hadDeleteScripts: false,
    unretainedOn: [],
    reviewedAt: 0,
  };
}

export function formatRefusal({ format = 1 }: Partial<Legacy>): string | undefined {
  if (format <= STATE_FORMAT) return undefined;
  const formats = `this stack's state has format ${format}, and this kubestead reads formats up to ${STATE_FORMAT}`;
  return `${formats}: a newer release has run it; upgrade kubestead`;
}

/** Before format 3 there were no records of machines. They are made from what is found, so that look must succeed. */
export function lacksRecords({ clusterId, machines }: Partial<LedgerState>): boolean {
  return clusterId !== undefined && !machines;
}

/** Before format 3, a machine's name and id stood only in its change rules. */
export function claimsIn({ claims, facts = [] }: Partial<LedgerState>): MachineClaim[] {
  if (claims) return claims;
  return facts.flatMap(({ key, value }) => {
    const name = facts.find((other) => other.key === key.replace(/vmId$/, "name"))?.value;
    return / .*\.vmId$/.test(key) ? { key: key.split(" ")[0]!, name: String(name), vmId: Number(value) } : [];
  });
}

export function upgradeLedger(stored: Partial<StoredLedger>, news: LedgerState, found: Found): Partial<LedgerState> {
  if (!stored.clusterId) return stored;
  const claims = claimsIn(stored);
  // Steps were tied to the MAC address or the UUID, and that identity stays.
  const ofPlaced = [...claims, ...news.nodes].flatMap(({ key }) => {
    const [host, build] = [stored.placement?.[key], { image: news.nodes[0]?.build.image ?? "", numbers: {} }];
    return host ? [[key, newRecord(host, build, found?.[key]?.hardwareId || undefined)] as const] : [];
  });
  const machines = upgradeRecords(stored.machines ?? Object.fromEntries(ofPlaced), (key) => found?.[key]?.identity);
  return { ...stored, claims, machines };
}

/**
 * Format 3 rebuilt a machine by making another, whose record was the `successor`, and whose `origin` is the identity
 * of the first in the line. With no `identityOf`, each successor counts as made.
 */
export function upgradeRecords(
  records: Record<string, MachineRecord & { successor?: MachineRecord }>,
  identityOf?: (key: string) => string | undefined,
): LedgerState["machines"] {
  return Object.fromEntries(
    Object.entries(records).map(([key, { successor, ...record }]) => {
      const hasTakenOver = successor && (!identityOf || identityOf(key) === successor.identity);
      return [key, hasTakenOver ? successor : record];
    }),
  );
}

/** Each part is settled in the run that finds the format which it is about. */
export function nextLegacy(stored: Partial<StoredLedger>, { inheritable, awayHosts }: StoredLedger): Legacy {
  const { clusterId, format = 1, inherited, hadDeleteScripts = true, unretainedOn = [] } = stored;
  if (!clusterId) return firstLegacy(inheritable);
  return {
    ...firstLegacy(inheritable),
    inherited: format < 4 ? { ...inheritable, ...inherited } : inherited!,
    hadDeleteScripts,
    unretainedOn: awayHosts.filter((host) => lacksRecords(stored) || unretainedOn.includes(host)),
  };
}

export function isLegacyAsStored(stored: Legacy, next: Legacy): boolean {
  const read = ({ format, inherited, unretainedOn }: Legacy): unknown => [format, inherited, unretainedOn];
  return isDeepStrictEqual(read(stored), read(next));
}

export function takeoverRefusals(stored: Partial<LedgerState>, { machines }: LedgerState): string[] {
  return lacksRecords(stored) && Object.values(machines).some(({ rebuild }) => rebuild)
    ? ["maintenance.rebuild: this stack's state has an earlier format; run `pulumi up` once without it"]
    : [];
}
