// What YAML has changed before we see it, or would have.
import { type Tree, valueAt } from "./faults";

export interface Slip {
  path: PropertyKey[];
  value?: unknown;
  fix: string;
  warning?: boolean;
}

const OPTIONS = /^(server|agent)Config$/;

const SWITCH =
  /^(enabled?|disabled?|create|install|host(Network|PID|IPC)|readOnly|privileged|suspend|paused)([A-Z]|$)|(En|Dis)abled$/;

/** An octal number with a leading 0 arrives as at most this. */
const LARGEST_MODE = 0o777;

function* leavesOf(value: unknown, path: PropertyKey[]): Iterable<[PropertyKey[], unknown]> {
  if (typeof value !== "object" || value === null) yield [path, value];
  else
    for (const [key, item] of Object.entries(value))
      yield* leavesOf(item, [...path, Array.isArray(value) ? Number(key) : key]);
}

/** Pulumi drops the quotes, so nothing tells `no` from `"no"`. As text, each of these words switches a thing on. */
function isAmbiguousWord(path: PropertyKey[], word: string): boolean {
  if (!/^(yes|no|on|off)$/i.test(word)) return false;
  const where = path.map(String).join(".");
  if (/^kubernetes\.kubeadm\.(kubelet|kubeProxy|containerd)\./.test(where) || OPTIONS.test(String(path.at(-2))))
    return true;
  const isSwitch = SWITCH.test(String(path.at(-1)));
  if (/^(charts\.[^.]+|\w+\.chart)\.values\./.test(where)) return isSwitch || /^(no|off)$/i.test(word);
  return path[0] === "manifests" && isSwitch && !/\.(data|stringData|labels|annotations)\./.test(where);
}

export function* yamlSlips(given: Tree, settings: object): Iterable<Slip> {
  for (const [path, value] of leavesOf(given, [])) {
    const option = OPTIONS.test(String(path.at(-2))) ? String(path.at(-1)) : undefined;
    if (option && value === null)
      yield { path, warning: true, fix: "it has no value, and so is left out; for a switch, write true" };
    if (typeof value === "string" && isAmbiguousWord(path, value)) {
      const meant = /^(no|off)$/i.test(value) ? "false" : "true";
      const other =
        path.includes("values") || path[0] === "manifests" ? "; for the word itself, give the whole as YAML text" : "";
      yield {
        path,
        fix: `Pulumi reads ${value} as text, where a YAML file would have a switch; write ${meant}${other}`,
      };
    }
    if (typeof value !== "number") continue;
    if (option?.endsWith("-mode") && value <= LARGEST_MODE) {
      const fix = `YAML reads 0${value.toString(8)} as ${value}, and k3s takes that for the mode; put it in quotes`;
      yield { path, value, fix };
    } else if (!Number.isSafeInteger(value) && (option || typeof valueAt(settings, path) === "string")) {
      yield { path, value, fix: "YAML has read it as a number, in which 1.10 is 1.1; put it in quotes" };
    }
  }
}
