// How the time grows with the number of workers.
import { expect } from "chai";
import { type Stack, withLab } from "../lab";
import { must } from "../lab/process";
import { delayedGuest, nodes } from "./delayed-guest";
import type { Bench, Samples } from "./samples";

const pool = (count: number) => ({ workers: { general: { count, address: "192.168.100.20", vmId: 9100 } } });

export async function preview({ rounds, samples }: Bench): Promise<void> {
  await withLab({}, async (lab) => {
    for (let round = 0; round < rounds; round++)
      for (const count of [200, 20]) await timePreview(samples, count, await lab.stack({ settings: pool(count) }));
  });
}

/** The most nodes that a stack may have: one server and 499 workers. */
export async function limit({ samples }: Bench): Promise<void> {
  const settings = { "workers.general": { count: 499, vmId: 9100 }, "kubernetes.podCidr": "10.40.0.0/15" };
  await withLab({}, async (lab) => timePreview(samples, 500, await lab.stack({ settings })));
}

async function timePreview(samples: Samples, count: number, stack: Stack): Promise<void> {
  const peak = await samples.time(`preview of ${count}`, () => peakGibOfPreview(stack));
  samples.add(`peak GiB of a preview of ${count}`, peak);
}

/** Of the CLI, the program and every plugin together, with shared pages counted once. */
async function peakGibOfPreview(stack: Stack): Promise<number> {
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
  return peakKib / 2 ** 20;
}

export async function fanOut({ rounds, samples }: Bench): Promise<void> {
  /** Gives the size of the state. */
  const createAndLabel = (count: number): Promise<number> =>
    withLab({ boot: delayedGuest }, async (lab) => {
      const stack = await lab.stack({ settings: pool(count) });
      await samples.time(`create ${count}`, () => stack.up("--skip-preview").orThrow());
      expect(lab.proxmox.vms.filter(({ running }) => running)).to.have.length(count + 1);
      const { length } = await stack.state();

      stack.set("workers.general.labels", { tier: "web" });
      await samples.time(`label ${count}`, () => stack.up("--skip-preview").orThrow());
      expect([...nodes.values()].filter(({ labels }) => labels.tier === "web")).to.have.length(count);
      return length;
    });
  for (let round = 0; round < rounds; round++) {
    const [small, large] = [await createAndLabel(3), await createAndLabel(30)];
    samples.add("KiB of state for a further worker", (large - small) / (30 - 3) / 1024);
  }
}

/** Of an unchanged `up`: those that name a VM, ours or not. A count needs one round. */
export async function calls({ samples }: Bench): Promise<void> {
  await withLab({ boot: delayedGuest }, async (lab) => {
    const { proxmox } = lab;
    const stack = await lab.stack({ settings: pool(30) });
    await stack.up("--skip-preview").orThrow();
    const ours = proxmox.vms.length;
    for (let id = 1000; id < 1200; id++)
      await proxmox.pvesh("POST", "/nodes/london-a/qemu", { vmid: id, name: "other" });
    const before = proxmox.requests.length;
    await stack.up("--skip-preview", "--expect-no-changes").orThrow();
    const made = proxmox.requests.slice(before);
    const ofVms = made.filter(({ path, parameters }) => /\/qemu\/\d/.test(path) || "vmid" in parameters).length;
    samples.add("Proxmox calls for each VM", ofVms / ours);
    samples.add("other Proxmox calls", made.length - ofVms);
  });
}
