// Checks a deployed stack against its real cluster and hypervisor.
import { writeFile } from "node:fs/promises";
import type { StackFlags } from "./pulumi";
import { printJson } from "./table";
import { backups } from "./verify/backups";
import { cloneJoins } from "./verify/clone";
import { certificates, etcd, nodes, reachable, reboots, snapshot } from "./verify/cluster";
import { readDeployed } from "./verify/deployed";
import { https } from "./verify/https";
import { bugReport } from "./verify/report";
import { charts, volumes } from "./verify/services";
import { type Check, row, run, skip, type Verdict } from "./verify/verdict";

export async function verify(flags: StackFlags & { clone: boolean; json?: boolean; report?: string }): Promise<number> {
  const deployed = await readDeployed(flags);
  const checks: Record<string, Check> = {
    API: reachable,
    Nodes: nodes,
    Reboots: reboots,
    etcd,
    Certificates: certificates,
    Snapshot: snapshot,
    Charts: charts,
    HTTPS: https,
    Volumes: volumes,
    Backups: backups,
    "Clone joins": flags.clone ? cloneJoins : () => skip("--no-clone"),
  };
  const verdicts: (Verdict & { check: string })[] = [];
  if (!flags.json) console.log(row("CHECK", { result: "RESULT", detail: "DETAIL" }));
  for (const [name, check] of Object.entries(checks)) {
    const verdict = verdicts[0]?.result === "FAIL" ? skip("it needs the API") : await run(check, deployed);
    if (!flags.json) console.log(row(name, verdict));
    verdicts.push({ check: name, ...verdict });
  }
  if (flags.json) printJson(verdicts);
  if (flags.report) {
    await writeFile(flags.report, await bugReport(deployed, verdicts));
    console.error(`Wrote ${flags.report}. It names your nodes and their addresses, and holds no secret.`);
  }
  return Number(verdicts.some(({ result }) => result === "FAIL"));
}
