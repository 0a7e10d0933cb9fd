// The plan, for people and as the `plan` output.
import { type Loss, lossesInWords } from "./losses";
import type { Action, RunPlan } from "./steps";

/** One line of the plan. */
export interface PlanEntry {
  /** `none` is for nodes that the run has to leave as they are, after which it fails. */
  action: Action | "none";
  nodes?: string[];
  /** With a drain or a rebuild of several nodes: how many at a time. */
  atOnce?: number;
  /** In place of `nodes`: an object in the cluster, or an add-on. */
  object?: string;
  reasons: string[];
  /** The data that goes for good. */
  losses?: Omit<Loss, "id">[];
}

const MOST_NAMES = 10;

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function listed(names: string[]): string {
  const rest = names.length - MOST_NAMES;
  return names.slice(0, MOST_NAMES).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

function grouped<Item>(items: Item[], keyOf: (item: Item) => unknown): Item[][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    groups.set(key, [...(groups.get(key) ?? []), item]);
  }
  return [...groups.values()];
}

export function entriesOf({ steps, objects, left }: Pick<RunPlan, "steps" | "objects" | "left">): PlanEntry[] {
  const byNode = grouped(
    steps.filter(({ action }) => action),
    ({ name, action }) => [name, action],
  ).map((same) => {
    const { name, action, atOnce, work } = same[0]!;
    const losses = same.flatMap((step) => step.losses ?? []);
    const reasons = [
      ...same.flatMap((step) => step.reasons),
      ...(losses.length > 0 ? [`and with it ${lossesInWords(losses)}`] : []),
    ];
    return {
      name,
      action: action!,
      reasons,
      losses,
      atOnce: action!.startsWith("drain") || work === "rebuild" ? atOnce : undefined,
    };
  });
  const ofNodes = grouped(byNode, ({ name, ...alike }) => alike).map((same): PlanEntry => {
    const { action, reasons, atOnce, losses } = same[0]!;
    const nodes = same.map(({ name }) => name);
    return { action, nodes, ...(atOnce && same.length > 1 && { atOnce }), reasons, ...lossesOf(losses) };
  });
  const ofLeft = grouped(left, ({ why }) => why).map((same): PlanEntry => {
    return { action: "none", nodes: same.map(({ name }) => name), reasons: [same[0]!.why] };
  });
  const ofObjects = objects.map(({ action, object, reasons, losses }) => ({
    action,
    object,
    reasons,
    ...lossesOf(losses),
  }));
  return [...ofNodes, ...ofObjects, ...ofLeft];
}

function lossesOf(losses: Loss[] = []): Pick<PlanEntry, "losses"> {
  return losses.length > 0 ? { losses: losses.map(({ kind, name }) => ({ kind, name })) } : {};
}

export function inWords({ action, nodes = [], atOnce, object, reasons }: PlanEntry): string {
  if (action === "delete") return `delete from the cluster: ${[object, ...reasons].join(", ")}`;
  const pace = atOnce ? `, ${atOnce === 1 ? "one" : atOnce} at a time` : "";
  const why = reasons.length > 0 ? ` (${reasons.join(", ")})` : "";
  return `${action === "none" ? "left as it is" : action}${pace}: ${object ?? listed(nodes)}${why}`;
}

/** The nodes that a run leaves unwell or out of date, each with why. */
export function leftInWords({ left }: RunPlan): string[] {
  return entriesOf({ steps: [], objects: [], left }).map(({ nodes, reasons }) => `${listed(nodes!)}: ${reasons[0]}`);
}

export function notesInWords({ notes }: RunPlan): string[] {
  return grouped(notes, ({ about, why }) => [about, why]).map(
    (same) => `${same[0]!.about}: ${listed(same.map(({ name }) => name))} (${same[0]!.why})`,
  );
}
