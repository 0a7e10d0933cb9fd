// One stack meets one fault after another on its way up. Each is named, and once it is mended the next `up` goes on.
import { expect } from "chai";
import { type Lab, type Stack, startLab } from "../lab";
import { leaksIn, ProcessWatch, secretsOf } from "../lab/leaks";

describe("an `up` that fails on its way", () => {
  const server = "london-a-server-0";
  const timeouts = { connect: 180, ready: 180 };
  const consoles: string[] = [];
  const states: string[] = [];
  let lab: Lab, stack: Stack, watch: ProcessWatch;

  async function onServer(command: string) {
    const { code, stderr } = await lab.proxmox.vm(9000).guest!.exec(command);
    expect(code, stderr).to.equal(0);
  }

  /** Runs an `up` that must fail in one step, within a deadline, and gives the report at its end. */
  async function failingUp(step: string, deadlineSeconds: number) {
    const { code, text, steps } = await stack.up("--skip-preview");
    consoles.push(text);
    expect(code, text).to.not.equal(0);
    const failed = steps.filter(({ failed, type }) => failed && type !== "pulumi:pulumi:Stack");
    expect(failed.map(({ name }) => name).join(), text).to.equal(step);
    expect(failed[0]!.end! - failed[0]!.start).to.be.below(deadlineSeconds * 1000);
    expect(text).to.not.match(/^\s+at .*:\d+/m);
    return text.slice(text.indexOf("Diagnostics:"));
  }

  before(async () => {
    lab = await startLab();
    stack = await lab.stack({ settings: { timeouts } });
    watch = new ProcessWatch();
  });

  after(async () => {
    watch?.stop();
    await lab?.stop();
  });

  it("knows its own VMs after a kill that left them out of the state", async () => {
    const killed = await stack.up("--skip-preview").killWhen(() => lab.proxmox.vms.some(({ id }) => id === 9000));
    consoles.push(killed.text);
    expect(killed.code, killed.text).to.equal(null);
    await stack.pulumi("cancel", "--yes").orThrow();
    const { changes } = await stack.preview().orThrow();
    expect(changes.find(({ name, type }) => name === "cluster-server-0" && /Vm/.test(type))?.op).to.equal("create");
  });

  it("names a dead mirror", async () => {
    lab.mirror.faults.dead = true;
    const report = await failingUp("cluster-server-preparation", timeouts.ready);
    lab.mirror.faults.dead = false;
    expect(report).to.match(new RegExp(`${server}: failed while downloading k3s.*kubernetes.mirror`));
  });

  it("names a wrong checksum, and keeps nothing of the download", async () => {
    lab.mirror.faults.wrongChecksum = true;
    const report = await failingUp("cluster-server-preparation", timeouts.ready);
    lab.mirror.faults.wrongChecksum = false;
    expect(report).to.match(new RegExp(`${server}: failed while downloading k3s.*not the published checksum`));
    await onServer("! find /var/lib/kubestead /usr/local/bin -name k3s -o -name k3s.part | grep . >&2");
  });

  it("names a wrong host key, and sends that machine nothing", async () => {
    const key = "/etc/ssh/ssh_host_ed25519_key";
    await onServer(`mkdir /root/keys && mv ${key}* /root/keys && ssh-keygen -q -t ed25519 -N '' -f ${key}`);
    await onServer("systemctl restart ssh && rm /var/log/kubestead/*");
    stack.set("timeouts.connect", 10);
    const report = await failingUp("cluster-server-preparation", 60);
    stack.set("timeouts.connect", timeouts.connect);
    await onServer(`mv /root/keys/* /etc/ssh && systemctl restart ssh`);
    expect(report).to.include(`${server}: host key mismatch`);
    await onServer("! ls /var/log/kubestead/*");
  });

  it("shows the log of an install that fails half-way, with the tokens in it struck out", async () => {
    const folder = "/etc/systemd/system/k3s.service.d";
    const fault = "[Service]\nRestartSec=500ms\nExecStartPre=/bin/sh -c 'grep -rh token: /etc/rancher/k3s; exit 1'";
    await onServer(`mkdir -p ${folder} && echo "${fault}" >${folder}/fault.conf`);
    const report = await failingUp("cluster-server-bootstrap", timeouts.ready);
    states.push(await stack.state());
    await onServer(`rm ${folder}/fault.conf`);
    expect(report).to.include(`${server}: failed while starting k3s`);
    expect(report).to.match(/token: .*\[secret\]/);
  });

  it("finishes after the repairs, on the same VM", async () => {
    consoles.push((await stack.up("--skip-preview").orThrow()).text);
    const { kubeconfig } = await stack.outputs<{ kubeconfig: string }>();
    expect((await lab.kubectl(kubeconfig, "get", "nodes")).stdout).to.match(new RegExp(`^${server} +Ready`, "m"));
    expect(lab.proxmox.vms.map(({ id, starts }) => [id, starts])).to.eql([
      [9000, 1],
      [9001, 0],
    ]);
    expect(lab.proxmox.vm(9001).template).to.equal(true);
  });

  it("has shown no secret on the console, in state or among any process's arguments", async () => {
    const processes = watch.stop();
    const secrets = await secretsOf(stack, lab.proxmox);
    expect(processes).to.include("bash -s");
    expect(leaksIn(consoles.join("\n"), secrets), "the console").to.eql([]);
    expect(leaksIn([...states, await stack.state()].join("\n"), secrets), "the state").to.eql([]);
    expect(leaksIn(processes, secrets), "arguments").to.eql([]);
  });

  it("leaves no VM or file behind when the live cluster is destroyed", async () => {
    stack.set("controlPlane.protect", false);
    await stack.destroy("--run-program").orThrow();
    await Promise.all(lab.proxmox.tasks.map(({ done }) => done));
    expect(lab.proxmox.vms).to.eql([]);
    expect(lab.proxmox.files()).to.eql([]);
  });
});
