import { execFile, execFileSync, type ExecFileOptions } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

export interface Result {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end. A non-zero exit is a result; a program that cannot start is an error. */
export function run(program: string, args: string[], options: ExecFileOptions = {}): Promise<Result> {
  return new Promise((resolve, reject) => {
    const settings = { maxBuffer: Infinity, ...options, encoding: "utf8" as const };
    const child = execFile(program, args, settings, (error, stdout, stderr) => {
      if (typeof error?.code === "string") reject(error);
      else resolve({ code: error ? (error.code ?? 128) : 0, stdout, stderr });
    });
    child.stdin?.end();
  });
}

/** Runs a quick program that has to succeed, and returns its output. */
export function must(program: string, ...args: string[]): string {
  return execFileSync(program, args, { encoding: "utf8", stdio: "pipe" });
}

/** Asks until the answer is truthy, and returns that answer. */
export async function waitFor<T>(
  what: string,
  ask: () => T | Promise<T>,
  { timeoutMs = 120_000, intervalMs = 500 } = {},
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const answer = await ask();
    if (answer) return answer;
    if (Date.now() > deadline) throw new Error(`waited ${timeoutMs / 1000} s for ${what}`);
    await sleep(intervalMs);
  }
}
