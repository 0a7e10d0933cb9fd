import type { StackFlags } from "./pulumi";
import { readCluster } from "./stored-cluster";
import { UsageError } from "./usage-error";

export async function printCa(flags: StackFlags): Promise<number> {
  const { https } = await readCluster(flags);
  if (!https?.ca) throw new UsageError("this cluster has no CA of its own; that comes with `https` and no `acme`");
  process.stdout.write(https.ca);
  return 0;
}
