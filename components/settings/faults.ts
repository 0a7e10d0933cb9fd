// Turns zod's issues into faults that say how to mend them.
import type { z } from "zod";
import { descriptionOf } from "./catalog";
import { KNOWN_LATER, ONLY_SECRETS } from "./fields";
import { schema } from "./schema";
import { didYouMean } from "./suggestions";

export type Tree = Record<PropertyKey, unknown>;

export interface Fault {
  path: PropertyKey[];
  fix: string;
  /** Text in the place of a key or a section may hold anything, a secret too, so it is never shown. */
  kind: "key" | "section" | "value";
}

export function faultsIn(input: Tree): Fault[] {
  const { error } = schema.safeParse(input, { error: defaultMessage });
  return (error?.issues ?? []).flatMap((issue) => faultsOf(issue, [])).map((fault) => explained(fault, input));
}

/** For one field that is read by itself. */
export function firstFix({ issues }: z.ZodError): string {
  return faultsOf(issues[0]!, [])[0]!.fix;
}

export function valueAt(tree: unknown, path: PropertyKey[]): unknown {
  return path.reduce((value, step) => (value as Tree | null | undefined)?.[step], tree);
}

function explained(fault: Fault, input: Tree): Fault {
  if (fault.kind === "key") return fault;
  const value = valueAt(input, fault.path);
  if (value === undefined)
    return { ...fault, fix: `this setting is required. ${descriptionOf(fault.path) ?? ""}`.trim() };
  if ([value].flat().includes(KNOWN_LATER)) return { ...fault, fix: ONLY_SECRETS };
  const [section, pool, ...rest] = fault.path;
  if (section === "workers" && pool !== undefined && rest.length === 0 && fault.kind === "section") {
    return { ...fault, fix: "each key of workers names a pool, as in workers: {general: {count: 2}}" };
  }
  return fault;
}

/** Only here is an object's schema in reach, so the message carries its keys on. */
function defaultMessage(issue: z.core.$ZodRawIssue): string | undefined {
  const keys = (): string => Object.keys((issue.inst as z.ZodObject).shape).join(", ");
  if (issue.code === "unrecognized_keys") return keys();
  if (issue.code !== "invalid_type") return undefined;
  if (issue.expected === "object") return `give a map, whose keys are ${keys()}`;
  if (issue.expected === "record") return "give a map of keys and values";
  return issue.expected === "array" ? "give a list" : "give text, in quotes";
}

function faultsOf(issue: z.core.$ZodIssue, parent: PropertyKey[]): Fault[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    const known = issue.message.split(", ");
    return issue.keys.map((key) => ({ path: [...path, key], fix: unknownKey(key, known), kind: "key" }));
  }
  if (issue.code === "invalid_key") return [{ path, fix: issue.issues[0]!.message, kind: "key" }];
  const meant = issue.code === "invalid_union" && issue.errors.find((issues) => issues.some(isInner));
  if (meant) return meant.flatMap((inner) => faultsOf(inner, path));
  const wantsMap = issue.code === "invalid_type" && ["object", "record", "array"].includes(issue.expected);
  return [{ path, fix: issue.message, kind: wantsMap ? "section" : "value" }];
}

/** Of a field's several spellings, the one that was meant is the one that got past its outermost type. */
function isInner(issue: z.core.$ZodIssue): boolean {
  if (issue.path.length > 0 || issue.code === "custom" || issue.code === "unrecognized_keys") return true;
  return issue.code === "invalid_union" && issue.errors.flat().some(isInner);
}

function unknownKey(key: string, known: string[]): string {
  if (/[:=]/.test(key)) return "unknown key; write `key: value`, with a space after the colon";
  if (known.includes(key.split(/[.[]/)[0]!)) {
    return "unknown key; nest it in the file, or set it with `pulumi config set --path`";
  }
  const meant = didYouMean(key, known);
  return `unknown key; ${meant ? `did you mean ${meant}?` : `the keys here are ${known.join(", ")}`}`;
}
