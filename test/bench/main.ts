// `npm run bench`: docs/performance.md gives the method.
import { writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { backups, manyClaims } from "./backups";
import { creation } from "./creation";
import { deadNode } from "./dead-node";
import { calls, fanOut, limit, preview } from "./scale";
import { type Bench, figures, Samples, summary } from "./samples";
import { steadyState } from "./steady-state";

const scenarios: Record<string, (bench: Bench) => Promise<void>> = {
  creation,
  steadyState,
  preview,
  limit,
  fanOut,
  calls,
  deadNode,
  backups,
  manyClaims,
};

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      json: { type: "string" },
      rounds: { type: "string", default: "3" },
      only: { type: "string", multiple: true, default: Object.keys(scenarios) },
      timeline: { type: "string", default: "docs/timeline.svg" },
    },
  });
  const rounds = Number(values.rounds);
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds takes a whole number from 1 up");
  if (!values.only.every((name) => name in scenarios))
    throw new Error(`--only takes one of ${Object.keys(scenarios).join(", ")}`);

  console.log(`${cpus().length} cores of ${cpus()[0].model}, ${(totalmem() / 2 ** 30).toFixed(0)} GiB`);
  const samples = new Samples();
  const parts = process.env.KUBESTEAD_PARTS;
  for (const name of values.only) {
    // Only those need Services and a provisioner, which would slow the others' guests down.
    process.env.KUBESTEAD_PARTS = ["backups", "manyClaims"].includes(name) ? parts : "all";
    await scenarios[name]({ rounds, samples, timelineFile: values.timeline });
  }
  console.log(`\n${summary(samples)}`);
  if (values.json) writeFileSync(values.json, `${JSON.stringify(figures(samples), null, 2)}\n`);
}

main().catch((error: Error) => {
  console.error(`bench: ${error.message}`);
  process.exit(1); // run.sh removes whatever is still running.
});
