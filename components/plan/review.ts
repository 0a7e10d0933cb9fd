// The ledger's decisions: from what it held, what is wanted and which machines exist, to what it holds next.
import { randomBytes } from "node:crypto";
import type { MachineClaim, ObservedHost } from "../hypervisor/control";
import type { ChangeRule } from "../settings/change-rule";
import { type Inherited, NOTHING_INHERITED } from "../settings/inherited";
import type { Placement } from "../settings/placement";
import { isUpgrade } from "../settings/versions";
import type { Entries, Found } from "./entries";
import { type MachineRecord, newRecord, recordOfFound, recordOfMissing } from "./machine-records";
import { homelessRefusals, hostRefusals, placementOf } from "./review-hosts";
import { rebuildRefusals, withSpentNumbers, withSuccessors } from "./review-rebuilds";

export function review(
  olds: Partial<Entries>,
  news: Entries,
  found?: Found,
  hosts: ObservedHost[] = [],
): { entries: Entries; refusals: string[]; notes: string[] } {
  const inherited = inheritedBy(olds, news.inheritable);
  const remembered = { ...olds, claims: earlierClaims(olds) };
  const placement = placementOf(remembered, news, found, hosts);
  const earlier = new Map(olds.facts?.map((fact) => [fact.key, fact]));
  const isLive = (key: string): boolean => (found ? found[key]?.isBlank === false : key in (olds.placement ?? {}));
  const isAnyLive = !found || Object.keys(found).some(isLive);

  const changed = news.facts.filter(({ key, value }) => earlier.has(key) && earlier.get(key)!.value !== value);
  const refused = changed.filter((fact) => {
    const before = earlier.get(fact.key)!;
    const machine = machineOf(before);
    const binds = machine ? isLive(machine) : isAnyLive || fact.rule === "permanent";
    return binds && !isAllowed(before.value, fact, inherited);
  });
  const describe = (rules: ChangeRule[]): string[] =>
    rules
      .filter(({ path }, index) => rules.findIndex((other) => other.path === path) === index)
      .map(({ key, path, value, fix }) => `${path} would go from ${earlier.get(key)!.value} to ${value}: ${fix}`);

  const isOutdated = (key: string): boolean => changed.some((fact) => (machineOf(fact) ?? key) === key);
  const isTakeover = olds.clusterId !== undefined && !olds.machines;
  const next: Entries = {
    ...news,
    patch: news.patch || (olds.patch ?? ""),
    unretainedOn: news.awayHosts.filter((host) => isTakeover || olds.unretainedOn?.includes(host)),
    placement,
    inherited,
    facts: nextFacts(olds, news, isLive),
    machines: nextRecords(olds, news, found, { placement, isOutdated }),
    claims: withoutRepeats([...news.nodes, ...(found ? Object.values(found) : earlierClaims(olds))]),
    clusterId: olds.clusterId ?? randomBytes(4).toString("hex"),
    bornAt: olds.bornAt ?? Date.now(),
    wasRestored: news.wasRestored || olds.wasRestored === true,
    hasRotated: news.hasRotated || olds.hasRotated === true,
    hadDeleteScripts: olds.hadDeleteScripts ?? olds.clusterId !== undefined,
    reviewedAt: Date.now(),
  };
  const notes = describe(changed.filter(({ rule }) => isAnyLive && rule === "newMachines"));
  const [machines, ofSpent] = withSpentNumbers(olds, next, found);
  const entries = { ...next, machines: withSuccessors({ ...next, machines }, found) };
  const refusals = [
    ...describe(refused),
    ...hostRefusals(remembered, entries, hosts),
    ...homelessRefusals(remembered, entries, found),
    ...rebuildRefusals(olds, entries),
  ];
  return { entries, refusals, notes: [...notes, ...ofSpent] };
}

/** Each part is settled in the run that finds the format which it is about. */
function inheritedBy({ clusterId, format = 1, inherited }: Partial<Entries>, inheritable: Inherited): Inherited {
  if (!clusterId) return NOTHING_INHERITED;
  return format < 4 ? { ...inheritable, ...inherited } : inherited!;
}

function isAllowed(
  before: ChangeRule["value"],
  { rule, value }: ChangeRule,
  { isFromFormat1, isBeforeFormat4 }: Inherited,
): boolean {
  if (rule === "free" || rule === "newMachines" || rule === "firstBoot") return true;
  if (rule === "recovers") return isFromFormat1;
  if (rule === "encrypts") return isBeforeFormat4;
  if (rule === "grows" || rule === "atLeast") return value > before;
  if (rule === "counts") return value === Number(before) + 1;
  return rule === "upgrades" && isUpgrade(String(before), String(value));
}

/** The key of the machine that a rule is about, if it is about one. */
function machineOf({ key, value }: ChangeRule): string | undefined {
  if (key.startsWith("holder of ")) return String(value);
  return key.includes(" ") ? key.split(" ")[0] : undefined;
}

/** A live machine keeps the sizes that it was made with, and all of its rules until it has gone. */
function nextFacts(olds: Partial<Entries>, news: Entries, isLive: (key: string) => boolean): ChangeRule[] {
  const isOfLive = (fact: ChangeRule): boolean => isLive(machineOf(fact) ?? "");
  const isWanted = (fact: ChangeRule): boolean => news.nodes.some(({ key }) => key === machineOf(fact));
  const fresh = news.facts.filter((fact) => fact.rule !== "atLeast" || !isOfLive(fact));
  const kept = (olds.facts ?? []).filter((fact) => isOfLive(fact) && (fact.rule === "atLeast" || !isWanted(fact)));
  return [...fresh, ...kept];
}

function nextRecords(
  olds: Partial<Entries>,
  news: Entries,
  found: Found,
  { placement, isOutdated }: { placement: Placement; isOutdated: (key: string) => boolean },
): Entries["machines"] {
  // Before format 3 there were no records, and steps were tied to another identity. That one stays.
  const earlierOf = (key: string): MachineRecord | undefined => {
    const host = olds.placement?.[key];
    const build = { image: news.nodes[0]?.build.image ?? "", numbers: {} };
    return (
      olds.machines?.[key] ?? (host ? newRecord(host, build, found?.[key]?.formerIdentity || undefined) : undefined)
    );
  };
  const wanted = news.nodes.map(({ key, build }): [string, MachineRecord] => {
    const [earlier, machine, host] = [earlierOf(key), found?.[key], placement[key]!];
    if (!found) return [key, { ...(earlier ?? newRecord(host, build)), isRemade: false, successor: undefined }];
    if (!machine) return [key, recordOfMissing(earlier, host, build)];
    const known = earlier ?? newRecord(host, build, machine.identity ?? machine.formerIdentity);
    return [key, recordOfFound(known, machine, { host, wanted: build, isOutdated: isOutdated(key) })];
  });
  const dropped = [...Object.keys(olds.machines ?? {}), ...earlierClaims(olds).map(({ key }) => key)].flatMap(
    (key): [string, MachineRecord][] => {
      const earlier = key in placement ? undefined : earlierOf(key);
      return earlier ? [[key, { ...earlier, isRemade: false, hasLeft: true }]] : [];
    },
  );
  return Object.fromEntries([...dropped, ...wanted]);
}

/** Before format 3, a machine's name and id stood only in its change rules. */
export function earlierClaims({ claims, facts = [] }: Partial<Entries>): MachineClaim[] {
  if (claims) return claims;
  return facts.flatMap((fact) => {
    const key = machineOf(fact);
    const name = facts.find((other) => other.key === fact.key.replace(/vmId$/, "name"))?.value;
    return key && fact.key.endsWith(".vmId") ? { key, name: String(name), vmId: Number(fact.value) } : [];
  });
}

export function withoutRepeats(claims: MachineClaim[]): MachineClaim[] {
  return [...new Map(claims.map(({ key, name, vmId }) => [`${key} ${name} ${vmId}`, { key, name, vmId }])).values()];
}

/** A lost server is made anew only while most of the others are there, or for a restore. */
export function replaceableServers(olds: Partial<Entries>, next: Entries, found: Found, restores: boolean): string[] {
  const servers = (olds.nodes ?? []).filter(({ key, isServer }) => isServer && !olds.machines![key]!.hasLeft);
  const hasMajority = servers.filter(({ key }) => found?.[key]?.isBlank === false).length > servers.length / 2;
  return next.nodes.flatMap(({ key }) => (restores || hasMajority || next.machines[key]!.hasLeft ? key : []));
}
