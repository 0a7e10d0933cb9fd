// Files on the machine that runs Pulumi, as settings name them.
import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { decode } from "whatwg-encoding";
import { refuse, Refusal } from "./fields";

export function withHome(path: string): string {
  return path.replace(/^(~|\$HOME)(?=[/\\])/, homedir);
}

/** A fault does not quote the path, which may be a secret under the wrong key. */
export function readBytes(path: string, largestKib = Infinity): Buffer {
  try {
    const stats = statSync(withHome(path));
    if (!stats.isFile()) refuse("that is no file");
    if (stats.size > largestKib * 1024) refuse(`the limit for that file is ${largestKib} KiB`);
    return readFileSync(withHome(path));
  } catch (error) {
    if (error instanceof Refusal) throw error;
    return refuse("no such file can be read; give a full path, or one from the project's folder");
  }
}

/** UTF-8, or what its byte order mark says. */
export function readText(path: string, largestKib?: number): string {
  return decode(readBytes(path, largestKib), "UTF-8");
}

export function encodingFault(text: string): string | undefined {
  return /[\0\ufffd]/.test(text) ? "it is not UTF-8; save it as that" : undefined;
}

/** For a rule, which reports what a field would refuse. */
export function orRefusal<Value>(read: () => Value): Value | Refusal {
  try {
    return read();
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
