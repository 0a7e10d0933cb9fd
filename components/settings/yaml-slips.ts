// What YAML has changed before we see it. Earlier releases took these values, so they are only warned of.
import { type Tree, valueAt } from "./faults";

export interface Slip {
  path: PropertyKey[];
  value?: unknown;
  fix: string;
}

const OPTIONS = /^(server|agent)Config$/;

/** An octal number with a leading 0 arrives as at most this. */
const LARGEST_MODE = 0o777;

function* leavesOf(value: unknown, path: PropertyKey[]): Iterable<[PropertyKey[], unknown]> {
  if (typeof value !== "object" || value === null) yield [path, value];
  else
    for (const [key, item] of Object.entries(value))
      yield* leavesOf(item, [...path, Array.isArray(value) ? Number(key) : key]);
}

export function* yamlSlips(given: Tree, settings: object): Iterable<Slip> {
  for (const [path, value] of leavesOf(given, [])) {
    const option = OPTIONS.test(String(path.at(-2))) ? String(path.at(-1)) : undefined;
    if (option && value === null) yield { path, fix: "it has no value, and so is left out; for a switch, write true" };
    if (typeof value !== "number") continue;
    if (option?.endsWith("-mode") && value <= LARGEST_MODE) {
      const fix = `YAML reads 0${value.toString(8)} as ${value}, and k3s takes that for the mode; put it in quotes`;
      yield { path, value, fix };
    } else if (!Number.isSafeInteger(value) && (option || typeof valueAt(settings, path) === "string")) {
      yield { path, value, fix: "YAML has read it as a number, in which 1.10 is 1.1; put it in quotes" };
    }
  }
}
