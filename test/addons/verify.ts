import { join } from "node:path";
import { projectRoot, run, type Stack } from "../lab";

/** Runs what `npm run verify` runs, in the stack's own environment. */
export async function verify(stack: Stack, ...flags: string[]) {
  const args = [
    "--require",
    "tsx/cjs",
    join(projectRoot, "cli/verify.ts"),
    "--stack",
    stack.name,
    "--cwd",
    stack.directory,
  ];
  const { code, stdout, stderr } = await run(process.execPath, [...args, ...flags], {
    cwd: projectRoot,
    env: stack.env,
  });
  const rows = stdout.trim().split("\n").slice(1);
  const results = Object.fromEntries(rows.map((row) => row.split(/ {2,}/).slice(0, 2)));
  return { code, results, text: stdout + stderr };
}
