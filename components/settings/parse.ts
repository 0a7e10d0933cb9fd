import { closest, distance } from "fastest-levenshtein";
import type { z } from "zod";
import { KNOWN_LATER } from "./fields";
import type { Problem } from "./problems";
import { schema, type Settings } from "./schema";

const MAX_SETTINGS_BYTES = 512 * 1024;
const MAX_POOLS = 50;

export type Rule = (settings: Settings) => Iterable<Problem>;

export interface Parsed {
  /** Complete only when no problem is an error. */
  settings: Settings;
  problems: Problem[];
}

type Tree = Record<PropertyKey, unknown>;
type Fault = { path: PropertyKey[]; fix: string; isUnknownKey?: boolean };

/**
 * Reads settings into their normal form and finds every problem at once: a field that cannot be read is
 * left out, and the rules across fields still judge the rest.
 */
export function parseSettings(args: object, defaultName: string, rules: Rule[]): Parsed {
  const input: Tree = { name: defaultName, ...(plainCopy(args) as Tree) };
  const oversize = limitProblems(input);
  if (oversize.length > 0) return { settings: { ...schema.parse({}), name: defaultName }, problems: oversize };

  const problems = faultsIn(input).map(({ path, fix, isUnknownKey }) => ({
    path: pathText(path),
    value: isUnknownKey ? undefined : valueAt(input, path),
    fix,
  }));
  const dropped = problems.length > 0 ? dropUnreadable(input) : [];
  const settings = { name: "cluster", ...schema.parse(input) };
  const restsOnDropped = ({ path, reads = [] }: Problem): boolean =>
    [path, ...reads].some((read) => dropped.some((gone) => isWithin(read, gone) || isWithin(gone, read)));
  const broken = rules.flatMap((rule) => [...rule(settings)]).filter((problem) => !restsOnDropped(problem));
  return { settings, problems: [...problems, ...broken] };
}

export function didYouMean(key: string, known: string[]): string | undefined {
  const simple = (text: string): string => text.toLowerCase().replace(/[-_]/g, "");
  const simpleKeys = known.map(simple);
  const nearest = closest(simple(key), simpleKeys);
  return distance(simple(key), nearest) <= Math.max(2, key.length / 3) ? known[simpleKeys.indexOf(nearest)] : undefined;
}

/** A key with nothing after it counts as left out, except in the maps where that has a meaning. */
function plainCopy(value: unknown, keepNulls = false): unknown {
  if (Array.isArray(value)) return value.map((item) => plainCopy(item, keepNulls));
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Promise || typeof (value as Tree).apply === "function") return KNOWN_LATER;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined && (keepNulls || item !== null));
  return Object.fromEntries(
    entries.map(([key, item]) => [key, plainCopy(item, keepNulls || key === "labels" || key === "cloudConfig")]),
  );
}

function limitProblems(input: Tree): Problem[] {
  const problems: Problem[] = [];
  for (const [path, section] of Object.entries(input)) {
    if (Buffer.byteLength(JSON.stringify(section) ?? "") > MAX_SETTINGS_BYTES) {
      problems.push({ path, fix: "the limit is 512 KiB; have the machines download large files instead" });
    }
  }
  if (typeof input.workers === "object" && Object.keys(input.workers as Tree).length > MAX_POOLS) {
    problems.push({ path: "workers", fix: `the limit is ${MAX_POOLS} pools` });
  }
  return problems;
}

function faultsIn(input: Tree): Fault[] {
  const { error } = schema.safeParse(input, { error: defaultMessage });
  return (error?.issues ?? [])
    .flatMap((issue) => faultsOf(issue, []))
    .map((fault) => (valueAt(input, fault.path) === undefined ? { ...fault, fix: "this setting is required" } : fault));
}

function defaultMessage(issue: z.core.$ZodRawIssue): string | undefined {
  // Only here is the object's schema in reach, so the message carries its keys on to faultsOf.
  if (issue.code === "unrecognized_keys") return Object.keys((issue.inst as z.ZodObject).shape).join(", ");
  if (issue.code === "invalid_type")
    return issue.expected === "array" ? "give a list" : "give a map of keys and values";
  return undefined;
}

function faultsOf(issue: z.core.$ZodIssue, parent: PropertyKey[]): Fault[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => {
      const meant = didYouMean(key, issue.message.split(", "));
      const fix = `unknown key; ${meant ? `did you mean ${meant}?` : `the keys here are ${issue.message}`}`;
      return { path: [...path, key], fix, isUnknownKey: true };
    });
  }
  if (issue.code === "invalid_key") return [{ path, fix: issue.issues[0]!.message }];
  if (issue.code === "invalid_union") {
    // The spelling that was meant is the one that got past its outermost type.
    const isInner = (inner: z.core.$ZodIssue): boolean =>
      inner.path.length > 0 || ["custom", "unrecognized_keys"].includes(inner.code);
    const meant = issue.errors.find((issues) => issues.some(isInner));
    if (meant) return meant.flatMap((inner) => faultsOf(inner, path));
  }
  return [{ path, fix: issue.message }];
}

/** Removes what cannot be read, and any section that cannot do without it. Returns the paths removed. */
function dropUnreadable(input: Tree): string[] {
  const dropped: string[] = [];
  for (let faults = faultsIn(input); faults.length > 0; faults = faultsIn(input)) {
    const paths = faults.map(({ path }) => {
      const listAt = path.findIndex((step) => typeof step === "number");
      if (listAt >= 0) return path.slice(0, listAt);
      return valueAt(input, path) === undefined ? path.slice(0, -1) : path;
    });
    for (const path of paths) {
      delete (valueAt(input, path.slice(0, -1)) as Tree | undefined)?.[path.at(-1)!];
      dropped.push(pathText(path));
    }
  }
  return dropped;
}

function valueAt(tree: unknown, path: PropertyKey[]): unknown {
  return path.reduce((value, step) => (value as Tree | undefined)?.[step], tree);
}

function pathText(path: PropertyKey[]): string {
  return path
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`))
    .join("")
    .slice(1);
}

function isWithin(path: string, section: string): boolean {
  return `${path}.`.startsWith(`${section}.`);
}
