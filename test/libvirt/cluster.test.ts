// The laptop example on real libvirtd and QEMU, booted to a Ready cluster. Without KVM this takes many minutes.
import { expect } from "chai";
import { quote } from "shlex";
import { type Lab, run, type Stack, startLab, waitFor } from "../lab";
import { type ClusterOutputs, readyNodes } from "../lab/inspect";
import { type Libvirt, startLibvirt } from "../lab/libvirt";
import { ASKS_FOR_REBOOT, offerUpdate, PRINT_UPDATE } from "../lab/updates";
import { planIn } from "../life/live-cluster";
import { laptopStack } from "./laptop";

interface Outputs extends ClusterOutputs {
  workerTemplate: { command: string };
}

describe("a cluster on libvirt", () => {
  let lab: Lab, libvirt: Libvirt, stack: Stack, outputs: Outputs;

  const isReady = async (node: string) => (await readyNodes(lab, outputs.kubeconfig)).includes(node);

  async function onWorker(command: string) {
    const login = { address: "192.168.122.20", user: "kubestead", privateKey: outputs.sshPrivateKey };
    const { code, stdout, stderr } = await lab.ssh(login, `sudo bash -c ${quote(command)}`);
    expect(code, stderr).to.equal(0);
    return stdout;
  }

  before(async () => {
    lab = await startLab();
    libvirt = await startLibvirt();
    stack = await laptopStack(lab, {
      network: { subnet: "192.168.122.0/24", gateway: "192.168.122.1" },
      "workers.worker": { count: 1, cores: 1, address: "192.168.122.20" },
      workerTemplate: { cores: 1, memory: "2G" },
    });
  });

  after(async () => {
    await libvirt?.stop();
    await lab?.stop();
  });

  it("comes up Ready in one up, with a server on DHCP and a worker on a static address", async () => {
    await stack.up("--skip-preview").stream().orThrow();
    outputs = await stack.outputs<Outputs>();
    for (const node of ["home-server-0", "home-worker-0"]) expect(await isReady(node), node).to.equal(true);
    expect(libvirt.virsh("net-dumpxml", "default", "--inactive")).to.include(`ip='${outputs.nodes[0]!.address}'`);
    expect(await stack.state())
      .not.to.include(outputs.nodeToken)
      .and.not.include("PRIVATE KEY");
  });

  it("has grown the root file system to the disk", async () => {
    expect(parseInt(await onWorker("df --block-size G --output=size / | tail -n 1"))).to.be.within(30, 32);
  });

  it("changes nothing in a second up", async () => {
    await stack.up("--skip-preview", "--expect-no-changes").orThrow();
  });

  it("plans and makes a reboot for new hardware, and starts a domain that is off", async () => {
    stack.set("workers.worker.memory", "1536M");
    const rebooted = await stack.up("--skip-preview").orThrow();
    expect(planIn(rebooted).join()).to.match(/^drain and reboot: home-worker-0 \(memory \w+ to 1536M\)$/);
    libvirt.virsh("destroy", "home-worker-0");
    expect(planIn(await stack.up("--skip-preview").orThrow())).to.eql(["start: home-worker-0 (its VM is off)"]);
    expect(await isReady("home-worker-0")).to.equal(true);
  });

  it("patches, and reboots the node that asks for it", async () => {
    const bootId = () => onWorker("cat /proc/sys/kernel/random/boot_id");
    await onWorker(offerUpdate(1, ASKS_FOR_REBOOT));
    const before = await bootId();
    stack.set("maintenance.patch", "2027-01");
    const { text } = await stack.up("--skip-preview").orThrow();
    expect(text).to.include("home-worker-0: rebooting").and.not.include("home-server-0: rebooting");
    expect(await bootId()).to.not.equal(before);
    expect(await onWorker(PRINT_UPDATE)).to.equal("1");
  });

  it("rebuilds a worker with an empty disk, and patches the new machine", async () => {
    await onWorker("touch /root/before");
    stack.set("maintenance.rebuild", { worker: 1 });
    expect(planIn(await stack.up("--skip-preview").orThrow())).to.eql([
      "rebuild: home-worker-0 (maintenance.rebuild)",
      "update in place: home-worker-0 (patch 2027-01, then a drain and reboot if its packages ask for one)",
    ]);
    expect(await isReady("home-worker-0")).to.equal(true);
    await onWorker("test ! -e /root/before");
    await stack.up("--skip-preview", "--expect-no-changes").orThrow();
  });

  it("gains a worker from the template's command", async () => {
    const env = { ...stack.env, NAME: "extra-1" };
    const { code, stderr } = await run("sh", ["-c", outputs.workerTemplate.command], { env });
    expect(code, stderr).to.equal(0);
    try {
      await waitFor("extra-1 to be Ready", () => isReady("extra-1"), { timeoutMs: 30 * 60_000, intervalMs: 10_000 });
    } finally {
      libvirt.virsh("destroy extra-1; undefine extra-1 --storage vda");
    }
  });

  it("leaves nothing after destroy", async () => {
    stack.set("controlPlane.protect", false);
    await stack.destroy("--run-program", "--skip-preview").orThrow();
    expect(libvirt.names("list", "--all")).to.deep.equal([]);
    expect(libvirt.names("pool-list", "--all")).to.deep.equal([]);
    expect(libvirt.virsh("net-dumpxml", "default")).not.to.include("<host ");
  });
});
