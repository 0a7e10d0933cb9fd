import { MAX_CHARTS } from "./charts";
import { type Fault, faultsIn, type Tree, valueAt } from "./faults";
import { DEEPEST_NESTING, KNOWN_LATER } from "./fields";
import type { Problem } from "./problems";
import { schema, type Settings } from "./schema";
import { yamlSlips } from "./yaml-slips";

export { didYouMean } from "./suggestions";

const MAX_SECTION_KIB = 512;
const MAX_POOLS = 50;

export type Rule = (settings: Settings) => Iterable<Problem>;

export interface Parsed {
  /** Complete only when no problem is an error. */
  settings: Settings;
  problems: Problem[];
}

/**
 * Reads settings into their normal form and finds every problem at once: a field that cannot be read is
 * left out, and the rules across fields still judge the rest.
 */
export function parseSettings(args: object, stackName: string, rules: Rule[]): Parsed {
  const tooDeep = pathTooDeep(args, []);
  const given = tooDeep ? {} : (plainCopy(args) as Tree);
  const oversize = tooDeep
    ? [{ path: pathText(tooDeep.slice(0, 3)), fix: `it is nested more than ${DEEPEST_NESTING} levels deep` }]
    : limitProblems(given);
  if (oversize.length > 0) return { settings: { ...schema.parse({}), name: stackName }, problems: oversize };

  const named = plainCopy({ ...given, name: given.name ?? stackName }) as Tree;
  const { data } = schema.safeParse(named);
  const { settings, problems, dropped } = data
    ? { settings: data as Settings, problems: [], dropped: [] }
    : salvage(named, !given.name);
  const restsOnDropped = ({ path, reads = [] }: Problem): boolean =>
    [path, ...reads].some((read) => dropped.some((gone) => isWithin(read, gone) || isWithin(gone, read)));
  const broken = rules.flatMap((rule) => [...rule(settings)]).filter((problem) => !restsOnDropped(problem));
  const slips = [...yamlSlips(given, settings)].map((slip) => ({ ...slip, path: pathText(slip.path) }));
  return { settings, problems: [...problems, ...broken, ...slips] };
}

function salvage(given: Tree, isNamedByStack: boolean): Parsed & { dropped: string[] } {
  const input = withoutBlanks(given);
  const problems = faultsIn(input).map(({ path, fix, kind }) => ({
    path: pathText(kind === "key" ? withoutValue(path) : path),
    value: kind === "value" ? valueAt(input, path) : undefined,
    fix: path[0] === "name" && isNamedByStack ? `the stack's name cannot stand in for it; set it, and ${fix}` : fix,
  }));
  const dropped = dropUnreadable(input);
  return { settings: { name: "cluster", ...schema.parse(input) }, problems, dropped };
}

function isKnownLater(value: object): boolean {
  return value instanceof Promise || typeof (value as Tree).apply === "function";
}

function pathTooDeep(value: unknown, path: PropertyKey[]): PropertyKey[] | undefined {
  if (typeof value !== "object" || value === null || isKnownLater(value)) return undefined;
  if (path.length >= DEEPEST_NESTING) return path;
  for (const [key, item] of Object.entries(value)) {
    const found = pathTooDeep(item, [...path, Array.isArray(value) ? Number(key) : key]);
    if (found) return found;
  }
  return undefined;
}

function plainCopy(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => item !== undefined).map(plainCopy);
  if (typeof value !== "object" || value === null) return value;
  if (isKnownLater(value)) return KNOWN_LATER;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(entries.map(([key, item]) => [key, plainCopy(item)]));
}

/** A known key or a list item with nothing after it counts as left out, unless that has a meaning or drops a pool. */
function withoutBlanks(input: Tree): Tree {
  const isPool = (path: PropertyKey[]): boolean => path[0] === "workers" && path.length === 2;
  const isBlank = ({ path, kind }: Fault): boolean => kind !== "key" && !isPool(path) && valueAt(input, path) === null;
  for (const { path } of faultsIn(input).filter(isBlank)) remove(input, path);
  return plainCopy(input) as Tree;
}

function limitProblems(input: Tree): Problem[] {
  const problems: Problem[] = [];
  for (const [path, section] of Object.entries(input)) {
    if (Buffer.byteLength(JSON.stringify(section) ?? "") > MAX_SECTION_KIB * 1024) {
      problems.push({ path, fix: `the limit is ${MAX_SECTION_KIB} KiB; have large files downloaded instead` });
    }
  }
  if (typeof input.workers === "object" && Object.keys(input.workers ?? {}).length > MAX_POOLS) {
    problems.push({ path: "workers", fix: `the limit is ${MAX_POOLS} pools` });
  }
  if (typeof input.charts === "object" && Object.keys(input.charts ?? {}).length > MAX_CHARTS) {
    problems.push({ path: "charts", fix: `the limit is ${MAX_CHARTS} charts` });
  }
  return problems;
}

/** Removes what cannot be read, and any section that cannot do without it. Returns the paths removed. */
function dropUnreadable(input: Tree): string[] {
  const dropped = new Set<string>();
  for (let faults = faultsIn(input); faults.length > 0; faults = faultsIn(input)) {
    const paths = faults.map(({ path }) => {
      const listAt = path.findIndex((step) => typeof step === "number");
      if (listAt >= 0) return path.slice(0, listAt);
      return valueAt(input, path) === undefined ? path.slice(0, -1) : path;
    });
    for (const path of paths) {
      remove(input, path);
      dropped.add(pathText(path));
    }
  }
  return [...dropped];
}

function remove(input: Tree, path: PropertyKey[]): void {
  delete (valueAt(input, path.slice(0, -1)) as Tree | undefined)?.[path.at(-1)!];
}

function pathText(path: PropertyKey[]): string {
  return path
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`))
    .join("")
    .slice(1);
}

/** Whatever follows a colon or an equals sign in a mistyped key was meant as its value, and may be secret. */
function withoutValue(path: PropertyKey[]): PropertyKey[] {
  return path.with(-1, String(path.at(-1)).replace(/(?<=[:=]).+/s, "…"));
}

function isWithin(path: string, section: string): boolean {
  return `${path}.`.startsWith(`${section}.`);
}
