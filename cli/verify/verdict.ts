import type { Deployed } from "./deployed";

export interface Verdict {
  result: "ok" | "warn" | "FAIL" | "skip";
  detail: string;
}

export type Check = (deployed: Deployed) => Verdict | Promise<Verdict>;

export const ok = (detail: string): Verdict => ({ result: "ok", detail });
export const warn = (detail: string): Verdict => ({ result: "warn", detail });
export const fail = (detail: string): Verdict => ({ result: "FAIL", detail });
export const skip = (detail: string): Verdict => ({ result: "skip", detail });

export const NEEDS_A_RUN = skip("it needs one `pulumi up` with this release");

/** A check that throws has failed, and the others still run. */
export async function run(check: Check, deployed: Deployed): Promise<Verdict> {
  try {
    return await check(deployed);
  } catch (error) {
    return fail((error as Error).message);
  }
}

export function row(check: string, { result, detail }: { result: string; detail: string }): string {
  return `${check.padEnd(14)}${result.padEnd(8)}${detail.replace(/\s+/g, " ").trim()}`;
}
