import { readFileSync } from "node:fs";
import { join } from "node:path";
import { assignments, type Variables } from "./variables";

const programs = new Map<string, string>();

/**
 * A library is the path of a .sh file under components/, without the ending.
 * Gives its opening statements, then its functions one by one, with no comments or indentation.
 */
export function partsOf(library: string): string[] {
  return readFileSync(join(__dirname, "..", `${library}.sh`), "utf8")
    .split(/^(?=\w+\(\) )/m)
    .map((part) => part.replace(/^\s*(#.*)?\n/gm, "").replace(/^ +/gm, ""));
}

/**
 * Only the functions that `lastLine` can reach by name. The text is stored in state, which Pulumi writes out whole
 * at every step, and a change to it runs the script again.
 */
function neededFor(lastLine: string, libraries: string[]): string {
  const parts = libraries.flatMap(partsOf);
  const nameOf = (part: string): string | undefined => /^(\w+)\(\) /.exec(part)?.[1];
  const needed = new Set([lastLine, ...parts.filter((part) => !nameOf(part))]);
  for (const caller of needed) {
    const words = new Set<string | undefined>(caller.match(/\w+/g));
    for (const part of parts) if (words.has(nameOf(part))) needed.add(part);
  }
  return parts.filter((part) => needed.has(part)).join("");
}

/** The opening of a script: all that `calls` needs of these libraries. By itself it does nothing. */
export function bashProgram(libraries: string[], calls: string): string {
  const key = [calls, ...libraries].join();
  if (!programs.has(key)) programs.set(key, `#!/usr/bin/env bash\n${neededFor(calls, libraries)}`);
  return programs.get(key)!;
}

/** One bash script from libraries and quoted values. Only its last line acts, so a cut-off copy does nothing. */
export function bashScript(libraries: string[], variables: Variables, lastLine: string): string {
  return `${bashProgram(libraries, lastLine)}${assignments(variables)}${lastLine}\n`;
}
