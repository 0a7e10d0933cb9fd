// How the time grows with the number of workers.
import { expect } from "chai";
import { type Stack, withLab } from "../lab";
import { must } from "../lab/process";
import { delayedGuest } from "./delayed-guest";
import type { Bench } from "./samples";

const pool = (count: number) => ({ workers: { general: { count, address: "192.168.100.20", vmId: 9100 } } });

export async function preview({ rounds, samples }: Bench): Promise<void> {
  await withLab({}, async (lab) => {
    for (let round = 0; round < rounds; round++) {
      for (const count of [200, 20]) {
        const stack = await lab.stack({ settings: pool(count) });
        const peak = await samples.time(`preview of ${count}`, () => peakMemoryOfPreview(stack));
        samples.add(`peak MiB of a preview of ${count}`, peak);
      }
    }
  });
}

/** Of the CLI, the program and every plugin together, with shared pages counted once. */
async function peakMemoryOfPreview(stack: Stack): Promise<number> {
  const run = stack.preview();
  let peakKib = 0;
  const timer = setInterval(() => {
    const sizes = [...must("ps", "-e", "-o", "sid=,pss=").matchAll(new RegExp(`^ *${run.pid} +(\\d+)`, "gm"))];
    peakKib = Math.max(
      peakKib,
      sizes.reduce((sum, [, size]) => sum + Number(size), 0),
    );
  }, 1000);
  await run.orThrow().finally(() => clearInterval(timer));
  return peakKib / 1024;
}

export async function fanOut({ rounds, samples }: Bench): Promise<void> {
  const create = (count: number, ...flags: string[]): Promise<void> =>
    withLab({ boot: delayedGuest }, async (lab) => {
      const stack = await lab.stack({ settings: pool(count) });
      await samples.time([`create ${count}`, ...flags].join(" "), () => stack.up("--skip-preview", ...flags).orThrow());
      expect(lab.proxmox.vms.filter(({ running }) => running)).to.have.length(count + 1);
    });
  for (let round = 0; round < rounds; round++) {
    await create(3);
    await create(30, "--parallel=64");
    await create(30);
  }
}
