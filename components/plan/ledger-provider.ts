import { randomBytes } from "node:crypto";
import type { StoredProvider } from "../pulumi/dynamic-resource";
import { type Inherited, NOTHING_INHERITED } from "../settings/inherited";
import { type Group, place, type Placement } from "../settings/placement";
import { isUpgrade } from "../settings/versions";
import type { ChangeRule } from "./change-rules";

/** Raise it when older code would misread what this code leaves in state or on a node. Format 1 recorded no number. */
export const STATE_FORMAT = 2;

export interface Entries {
  format: number;
  inherited: Inherited;
  /** Becomes `inherited` in the run that finds format 1. */
  inheritable: Inherited;
  /** The change rules with their values, under the key that state has always had. */
  facts: ChangeRule[];
  groups: Group[];
  placement: Placement;
  clusterId: string;
  bornAt: number;
  /** Set for good by the first restore: from then on, nothing starts an empty cluster. */
  wasRestored: boolean;
}

interface Circumstances {
  removesMachines: boolean;
  isFromFormat1: boolean;
}

function isAllowed(
  before: ChangeRule["value"],
  { rule, value }: ChangeRule,
  { removesMachines, isFromFormat1 }: Circumstances,
): boolean {
  if (before === value || rule === "free" || rule === "newMachines") return true;
  if (rule === "recovers") return isFromFormat1;
  if (rule === "grows") return value > before;
  if (rule === "counts") return value === Number(before) + 1 && !removesMachines;
  return rule === "upgrades" && isUpgrade(String(before), String(value));
}

export function review(
  olds: Partial<Entries>,
  news: Entries,
): { entries: Entries; refusals: string[]; notes: string[] } {
  if (olds.format !== undefined && olds.format > STATE_FORMAT) {
    const refusal =
      `this stack's state has format ${olds.format}, and this kubestead reads formats up to ${STATE_FORMAT}: ` +
      "a newer release has run it; upgrade kubestead";
    return { entries: news, refusals: [refusal], notes: [] };
  }
  const inherited = olds.inherited ?? (olds.clusterId ? news.inheritable : NOTHING_INHERITED);
  const earlier = new Map(olds.facts?.map(({ key, value }) => [key, value]));
  const placement = place(news.groups, olds.placement ?? {});
  const removesMachines = Object.keys(olds.placement ?? {}).some((key) => !(key in placement));
  const changed = news.facts.filter(({ key, value }) => earlier.has(key) && earlier.get(key) !== value);
  const refused = changed.filter((it) => !isAllowed(earlier.get(it.key)!, it, { removesMachines, ...inherited }));
  const describe = (rules: ChangeRule[]): string[] =>
    rules
      .filter(({ path }, index) => rules.findIndex((other) => other.path === path) === index)
      .map(({ key, path, value, fix }) => `${path} would go from ${earlier.get(key)} to ${value}: ${fix}`);
  return {
    entries: {
      ...news,
      placement,
      inherited,
      clusterId: olds.clusterId ?? randomBytes(4).toString("hex"),
      bornAt: olds.bornAt ?? Date.now(),
      wasRestored: news.wasRestored || olds.wasRestored === true,
    },
    refusals: describe(refused),
    notes: describe(changed.filter(({ rule }) => rule === "newMachines")),
  };
}

/** What `check` returns is known to the program even in a preview, which is how the ledger remembers. */
export const ledger: StoredProvider<Entries> = {
  file: __filename,
  check(olds, news) {
    const { entries, refusals, notes } = review(olds, news);
    for (const note of notes) console.warn(note);
    return Promise.resolve({ inputs: entries, failures: refusals.map((reason) => ({ property: "", reason })) });
  },
  create: (entries) => Promise.resolve({ id: "ledger", outs: entries }),
  update: (_id, _olds, entries) => Promise.resolve({ outs: entries }),
};
