import { kubestead, type Stack } from "../lab";

export async function verify(stack: Stack, ...flags: string[]) {
  const { code, stdout, stderr } = await kubestead(stack, "verify", ...flags);
  const rows = stdout.trim().split("\n").slice(1);
  const results = Object.fromEntries(rows.map((row) => row.split(/ {2,}/).slice(0, 2)));
  return { code, results, text: stdout + stderr };
}
