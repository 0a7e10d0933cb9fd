import type { StackFlags } from "./pulumi";
import { callOn } from "./remote";
import { nodeNamed, readCluster } from "./stored-cluster";

export async function logs(flags: StackFlags & { lines: number }, name: string): Promise<number> {
  const cluster = await readCluster(flags);
  console.log((await callOn(cluster, nodeNamed(cluster, name), "print_logs", { MOST_LINES: flags.lines })).trim());
  return 0;
}
