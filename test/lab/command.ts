import { join } from "node:path";
import { projectRoot } from "./paths";
import { type Result, run } from "./process";
import type { Stack } from "./stack";

/** Runs what `npm run kubestead` runs, in the stack's own folder and environment. */
export function kubestead(stack: Stack, ...args: string[]): Promise<Result> {
  const main = ["--require", "tsx/cjs", join(projectRoot, "cli/main.ts")];
  return run(process.execPath, [...main, "--stack", stack.name, ...args], { cwd: stack.directory, env: stack.env });
}
