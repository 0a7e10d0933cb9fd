// On one london-a cluster: an `up` that changes nothing, and clones.
import { expect } from "chai";
import { type Lab, Stack, withLab } from "../lab";
import { boot } from "../lab/guests";
import { type ClusterOutputs, inGuest } from "../lab/inspect";
import { countSshConnections } from "../lab/network";
import { type Bench, BOOT_DELAY_MS } from "./samples";

export async function steadyState({ rounds, samples }: Bench): Promise<void> {
  let delayMs = 0;
  await withLab({ boot: (spec) => boot({ ...spec, delayMs }) }, async (lab) => {
    const [stack, importsOnly] = [await lab.stack(), await Stack.create({ project: "test/bench/imports-only" })];
    const up = (which: Stack) => () => which.up("--skip-preview").orThrow();
    expect(await countSshConnections(up(stack)), "SSH connections of the first up").to.be.above(0);
    await up(importsOnly)();
    const { kubeconfig } = await stack.outputs<ClusterOutputs>();

    for (let round = 0; round < rounds; round++) {
      const unchanged = async () => expect((await samples.time("unchanged up", up(stack))).changes).to.eql([]);
      samples.add("SSH connections of an unchanged up", await countSshConnections(unchanged));
      await samples.time("imports only", up(importsOnly));
    }
    delayMs = BOOT_DELAY_MS;
    for (let round = 0; round < rounds; round++) {
      await withClone(lab, `clone-${round}`, (id) => samples.time("clone", () => startToReady(lab, id, kubeconfig)));
      await withClone(lab, "empty", async (id) => {
        await lab.proxmox.pvesh("PUT", `/nodes/london-a/qemu/${id}/config`, { delete: "cicustom" });
        await samples.time("empty snippet", () => startToBooted(lab, id));
      });
    }
  });
}

async function withClone({ proxmox }: Lab, name: string, work: (id: number) => Promise<void>): Promise<void> {
  const newid = 100;
  await proxmox.pvesh("POST", "/nodes/london-a/qemu/9001/clone", { newid, name });
  await work(newid);
  await proxmox.deleteByHand(newid);
}

async function startToReady(lab: Lab, id: number, kubeconfig: string): Promise<void> {
  await lab.proxmox.start(id);
  const node = `node/${lab.proxmox.vm(id).name}`;
  for (const state of ["create", "condition=Ready"]) {
    const { code, stderr } = await lab.kubectl(kubeconfig, "wait", node, `--for=${state}`, "--timeout=5m");
    expect(code, stderr).to.equal(0);
  }
}

async function startToBooted({ proxmox }: Lab, id: number): Promise<void> {
  await proxmox.start(id);
  await inGuest(proxmox.vm(id), "until test -e /run/cloud-init/result.json; do sleep 0.1; done");
}
