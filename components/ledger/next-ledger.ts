// The ledger's decisions: from what it held, what is wanted and which machines exist, to what it holds next.
import { randomBytes } from "node:crypto";
import type { MachineClaim, ObservedHost } from "../hypervisor/control";
import { type Allowances, NO_ALLOWANCES } from "../settings/allowances";
import type { ChangeRule } from "../settings/change-rule";
import type { Placement } from "../settings/placement";
import { isUpgrade } from "../settings/versions";
import { homelessRefusals, hostRefusals, placementOf } from "./hosts";
import { type MachineRecord, newRecord, recordOfFound, recordOfMissing } from "./machine-records";
import { rebuildRefusals, withSpentNumbers, withRebuilds } from "./rebuilds";
import type { LedgerState, Found, StoredRule } from "./state";

export function nextLedger(
  olds: Partial<LedgerState>,
  news: LedgerState & { facts: ChangeRule[] },
  found?: Found,
  hosts: ObservedHost[] = [],
  allowances = NO_ALLOWANCES,
): { entries: LedgerState; refusals: string[]; notes: string[] } {
  const remembered = { ...olds, claims: olds.claims ?? [] };
  const placement = placementOf(remembered, news, found, hosts);
  const earlier = new Map(olds.facts?.map((fact) => [fact.key, fact]));
  const isLive = (key: string): boolean =>
    found ? found[key]?.isUnprovisioned === false : key in (olds.placement ?? {});
  const isAnyLive = !found || Object.keys(found).some(isLive);

  const rules: ChangeRule[] = news.facts;
  const changed = rules.filter(({ key, value }) => earlier.has(key) && earlier.get(key)!.value !== value);
  const refused = changed.filter((fact) => {
    const before = earlier.get(fact.key)!;
    const machine = machineOf(before);
    const binds = machine ? isLive(machine) : isAnyLive || fact.rule === "permanent";
    return binds && !isAllowed(before.value, fact, allowances);
  });
  const describe = (some: ChangeRule[]): string[] =>
    some
      .filter(({ path }, index) => some.findIndex((other) => other.path === path) === index)
      .map(({ key, path, value, fix }) => `${path} would go from ${earlier.get(key)!.value} to ${value}: ${fix}`);

  const isOutdated = (key: string): boolean => changed.some((fact) => (machineOf(fact) ?? key) === key);
  const hasLostServers = olds.clusterId && found && !news.nodes.some(({ key, isServer }) => isServer && found[key]);
  const next: LedgerState = {
    ...news,
    patch: news.patch || (olds.patch ?? ""),
    placement,
    facts: nextRules(olds, news, isLive),
    machines: nextRecords(olds, news, found, { placement, isOutdated }),
    claims: withoutRepeats([...news.nodes, ...(found ? Object.values(found) : remembered.claims)]),
    clusterId: olds.clusterId ?? randomBytes(4).toString("hex"),
    bornAt: olds.bornAt ?? Date.now(),
    wasRestored: news.wasRestored || olds.wasRestored === true,
    siteLosses: (olds.siteLosses ?? 0) + Number(Boolean(hasLostServers) && news.wasRestored),
    hasRotated: news.hasRotated || olds.hasRotated === true,
    reviewedIn: news.runId,
  };
  const notes = describe(changed.filter(({ rule }) => isAnyLive && rule === "newMachines"));
  const [machines, ofSpent] = withSpentNumbers(olds, next, found);
  const entries = { ...next, machines: withRebuilds({ ...next, machines }, found) };
  const refusals = [
    ...describe(refused),
    ...hostRefusals(remembered, entries, hosts),
    ...homelessRefusals(remembered, entries, found),
    ...rebuildRefusals(entries),
  ];
  return { entries, refusals, notes: [...notes, ...ofSpent] };
}

function isAllowed(
  before: ChangeRule["value"],
  { rule, value }: ChangeRule,
  { savedServerToken, ownEncryption }: Allowances,
): boolean {
  if (rule === "free" || rule === "newMachines" || rule === "firstBoot") return true;
  if (rule === "recovers") return savedServerToken;
  if (rule === "encrypts") return ownEncryption;
  if (rule === "grows" || rule === "atLeast") return value > before;
  if (rule === "counts") return value === Number(before) + 1;
  return rule === "upgrades" && isUpgrade(String(before), String(value));
}

/** The key of the machine that a rule is about, if it is about one. */
function machineOf({ key, value }: StoredRule): string | undefined {
  if (key.startsWith("holder of ")) return String(value);
  return key.includes(" ") ? key.split(" ")[0] : undefined;
}

/** A live machine keeps the sizes that it was made with, and all of its rules until it has gone. */
function nextRules(olds: Partial<LedgerState>, news: LedgerState, isLive: (key: string) => boolean): StoredRule[] {
  const isOfLive = (fact: StoredRule): boolean => isLive(machineOf(fact) ?? "");
  const isWanted = (fact: StoredRule): boolean => news.nodes.some(({ key }) => key === machineOf(fact));
  const fresh = news.facts.filter((fact) => fact.rule !== "atLeast" || !isOfLive(fact));
  const kept = (olds.facts ?? []).filter((fact) => isOfLive(fact) && (fact.rule === "atLeast" || !isWanted(fact)));
  return [...fresh, ...kept].map(({ key, value, rule }) => ({ key, value, rule }));
}

function nextRecords(
  olds: Partial<LedgerState>,
  news: LedgerState,
  found: Found,
  { placement, isOutdated }: { placement: Placement; isOutdated: (key: string) => boolean },
): LedgerState["machines"] {
  const wanted = news.nodes.map(({ key, build }): [string, MachineRecord] => {
    const [earlier, machine, host] = [olds.machines?.[key], found?.[key], placement[key]!];
    if (!found) return [key, { ...(earlier ?? newRecord(host, build)), isRemade: false, rebuild: undefined }];
    if (!machine) return [key, recordOfMissing(earlier, host, build)];
    const known = earlier ?? newRecord(host, build, machine.identity ?? machine.hardwareId);
    return [key, recordOfFound(known, machine, { host, wanted: build, isOutdated: isOutdated(key) })];
  });
  const dropped = Object.entries(olds.machines ?? {}).flatMap(([key, record]): [string, MachineRecord][] =>
    key in placement ? [] : [[key, { ...record, isRemade: false, rebuild: undefined, hasLeft: true }]],
  );
  return Object.fromEntries([...dropped, ...wanted]);
}

export function withoutRepeats(claims: MachineClaim[]): MachineClaim[] {
  return [...new Map(claims.map(({ key, name, vmId }) => [`${key} ${name} ${vmId}`, { key, name, vmId }])).values()];
}

/** A lost server is made anew only while most of the others are there, or for a restore. */
export function replaceableServers(
  olds: Partial<LedgerState>,
  next: LedgerState,
  found: Found,
  restores: boolean,
): string[] {
  const servers = (olds.nodes ?? []).filter(({ key, isServer }) => isServer && !olds.machines![key]!.hasLeft);
  const hasMajority = servers.filter(({ key }) => found?.[key]?.isUnprovisioned === false).length > servers.length / 2;
  return next.nodes.flatMap(({ key }) => (restores || hasMajority || next.machines[key]!.hasLeft ? key : []));
}
