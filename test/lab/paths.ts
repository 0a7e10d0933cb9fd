import { mkdtempSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";

export const projectRoot = resolve(__dirname, "../..");

function fromRunScript(variable: string): string {
  const value = process.env[variable];
  if (!value) throw new Error(`${variable} is not set: run this through test/lab/run.sh`);
  return value;
}

/** A path in the cache that the set-up scripts fill. */
export function cachePath(...parts: string[]): string {
  return join(fromRunScript("KUBESTEAD_CACHE"), ...parts);
}

/** Whether run.sh was given `--with <part>`. */
export function hasPart(part: string): boolean {
  return fromRunScript("KUBESTEAD_PARTS").split(" ").includes(part);
}

/** The last commit of each earlier state format. */
export const RELEASES = { 1: "ad1f321", 2: "62ef025", 3: "2e7b695" };

/** A project for `StackOptions`: the release of that state format. It needs `run.sh --with release`. */
export function releasedProject(format: keyof typeof RELEASES = 1): string {
  return realpathSync(cachePath("released", RELEASES[format]));
}

/** A path in this run's scratch directory, which run.sh removes. */
export function labPath(...parts: string[]): string {
  return join(fromRunScript("KUBESTEAD_LAB"), ...parts);
}

/** Makes a new, empty directory in the scratch directory. */
export function scratchDirectory(prefix: string): string {
  return mkdtempSync(labPath(`${prefix}-`));
}
