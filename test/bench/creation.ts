// From an empty host to a server and three workers Ready, in three ways.
import { expect } from "chai";
import { writeFileSync } from "node:fs";
import { type Lab, withLab } from "../lab";
import { boot, type GuestSpec } from "../lab/guests";
import { type ClusterOutputs, readyNodes } from "../lab/inspect";
import { firstBootSnippet, floor } from "./floor";
import { type Bench, BOOT_DELAY_MS } from "./samples";
import { drawTimeline } from "./timeline";
import { twoPhases } from "./two-phases";

const workers = { general: { count: 3, address: "192.168.100.20", vmId: 9100 } };

export async function creation(bench: Bench): Promise<void> {
  const { rounds, samples } = bench;
  const late = (spec: GuestSpec) => boot({ ...spec, delayMs: BOOT_DELAY_MS });
  const lateWithKey = (spec: GuestSpec) => late({ ...spec, seed: { ...spec.seed!, vendorData: firstBootSnippet() } });
  for (let round = 0; round < rounds; round++) {
    await withLab({ boot: late }, (lab) => oneUp(lab, bench));
    await withLab({ boot: lateWithKey }, async (lab) => samples.time("floor", await floor(lab, workers)));
    await withLab({ boot: late }, async (lab) => samples.time("two phases", await twoPhases(lab)));
  }
}

async function oneUp(lab: Lab, { samples, timelineFile }: Bench): Promise<void> {
  const stack = await lab.stack({ settings: { workers } });
  const start = Date.now();
  const { steps } = await samples.time("one up", () => stack.up("--skip-preview").orThrow());
  writeFileSync(timelineFile, drawTimeline(steps, start, Date.now()));
  expect(await readyNodes(lab, (await stack.outputs<ClusterOutputs>()).kubeconfig)).to.have.length(4);
}
