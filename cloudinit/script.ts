import { readFileSync } from "node:fs";
import { join } from "node:path";
import { quote } from "shlex";

export type Variables = Record<Uppercase<string>, string | number | string[]>;

const libraries = new Map<string, string>();

/** Comments are left out: the text is stored in state, and a change to it runs the script again. */
function library(name: string): string {
  if (!libraries.has(name)) {
    const text = readFileSync(join(__dirname, "scripts", `${name}.sh`), "utf8");
    libraries.set(name, text.replace(/^\s*(#.*)?\n/gm, "").replace(/^ +/gm, ""));
  }
  return libraries.get(name)!;
}

/** One bash script from files in scripts/ and quoted values. Only its last line acts, so a cut-off copy does nothing. */
export function bashScript(names: string[], variables: Variables, lastLine: string): string {
  const assignments = Object.entries(variables).map(([name, value]) =>
    Array.isArray(value) ? `${name}=(${value.map(quote).join(" ")})\n` : `${name}=${quote(String(value))}\n`,
  );
  return ["#!/usr/bin/env bash\n", ...names.map(library), ...assignments, `${lastLine}\n`].join("");
}
