import { expect } from "chai";
import { dump, load } from "js-yaml";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { generatePrivateKey } from "sshpk";
import { type Lab, type Result, scratchDirectory, type Stack, startLab } from "../lab";
import { addressOf, changesIn, type ClusterOutputs, inGuest, readyNodes } from "../lab/inspect";

const names = ["k8s-cp-01", "k8s-worker-01", "k8s-worker-02"];
const playbookRuns = ({ changes }: Result) =>
  changes.filter(({ name, op }) => name === "cluster-playbook" && /^(create|update)/.test(op));

describe("examples/Pulumi.packer.yaml", () => {
  const usersKey = generatePrivateKey("ed25519");
  // Proxmox would paste this comment into YAML as it stands.
  const usersPublicKey = `${usersKey.toPublic().toString("ssh").split(" ", 2).join(" ")} work: laptop`;
  let lab: Lab, stack: Stack, first: Result, outputs: ClusterOutputs;

  before(async () => {
    lab = await startLab();
    await lab.proxmox.addTemplate("packer", { id: 900, name: "debian-12-packer" });
    const settings = { "guest.sshKeys": [usersPublicKey] };
    stack = await lab.stack({ name: "packer", file: "examples/Pulumi.packer.yaml", settings });
    first = await stack.up().orThrow();
    outputs = await stack.outputs();
  });
  after(() => lab?.stop());

  it("brings every node to Ready with the token alone, and warns of the server's lease", async () => {
    expect(await readyNodes(lab, outputs.kubeconfig)).to.eql(names);
    expect(lab.proxmox.files()).to.eql([]);
    expect(first.text).to.match(/controlPlane\.address.*reserve/is);
  });

  it("makes full clones that keep the template's disk, controller, firmware and cloud-init slot", () => {
    const clonings = lab.proxmox.requests.filter(({ path }) => path.endsWith("/900/clone"));
    expect(clonings.map(({ parameters }) => parameters.full)).to.eql(["1", "1", "1"]);
    for (const name of names) {
      const { config } = lab.proxmox.vm(name);
      expect(config).to.include({ bios: "ovmf", scsihw: "virtio-scsi-single", boot: "order=virtio0;ide2;net0" });
      expect(config).to.include.keys("efidisk0").and.not.have.any.keys("scsi0", "ide3");
      expect(config.virtio0).to.include("iothread=1").and.include("size=32G");
      expect(config.ide0).to.include("cloudinit");
      expect(config.cpu).to.match(/^(cputype=)?host\b/);
      expect(config).to.include({ tags: "debian;k8s", ipconfig0: "ip=dhcp" });
      expect(config).to.include(name === "k8s-cp-01" ? { cores: 2, memory: "6144" } : { cores: 1, memory: "2048" });
    }
  });

  it("lets the user in with their own key, at the leased address", async () => {
    for (const { name, address } of outputs.nodes) {
      expect(address).to.equal(await addressOf(lab.proxmox.vm(name)));
      const login = { address, user: "ops", privateKey: usersKey.toString("openssh") };
      const { stdout } = await lab.ssh(login, "sudo uname -n; cat .ssh/authorized_keys");
      expect(stdout.split("\n")).to.include.members([name, usersPublicKey]);
    }
  });

  it("gives an inventory, and runs the playbook once every node is Ready", async () => {
    const hosts = (role: string) =>
      Object.fromEntries(
        outputs.nodes
          .filter((node) => node.role === role)
          .map(({ name, address }) => [name, { ansible_host: address }]),
      );
    const children = {
      servers: { hosts: hosts("server") },
      workers: { children: { pool_general: { hosts: hosts("worker") } } },
    };
    expect(load(outputs.ansibleInventory)).to.eql({ all: { vars: { ansible_user: "ops" }, children } });

    const rollout = first.steps.find(({ name }) => name === "cluster-rollout")!;
    expect(playbookRuns(first)[0]!.start).to.be.at.least(rollout.end!);
    expect(await inGuest(lab.proxmox.vm("k8s-cp-01"), "cat /etc/motd")).to.equal("k8s-cp-01 is in servers\n");
  });

  it("changes nothing at a second up", async () => {
    expect(changesIn(await stack.up("--skip-preview").orThrow())).to.eql([]);
  });

  it("keeps addresses and firmware, and runs no playbook, when an edit reads the VMs again", async () => {
    const cni = "ip link add cni9 type bridge && ip address add 10.42.9.1/24 dev cni9";
    for (const name of names) await inGuest(lab.proxmox.vm(name), cni);
    stack.set("proxmox.tags", ["k8s"]);
    const edit = await stack.up("--skip-preview", "--refresh").orThrow();

    expect(playbookRuns(edit)).to.eql([]);
    expect((await stack.outputs<ClusterOutputs>()).nodes).to.eql(outputs.nodes);
    for (const vm of names.map((name) => lab.proxmox.vm(name))) {
      expect(vm.upcoming).to.include({ tags: "k8s", bios: "ovmf" }).and.include.keys("efidisk0");
      expect(vm).to.deep.include({ starts: 1, pending: {} });
    }
  });

  it("runs the playbook again when it changes, and before the install of a new node", async () => {
    const playbook = join(scratchDirectory("playbook"), "probe.yaml");
    const probe = "if test -e /usr/local/bin/k3s; then echo installed; else echo bare; fi >> ~/runs";
    writeFileSync(playbook, dump([{ hosts: "workers", gather_facts: false, tasks: [{ raw: probe }] }]));
    stack.set("ansible", { playbook, when: "beforeInstall" });
    await stack.up("--skip-preview").orThrow();
    stack.set("workers.general.count", 3);
    await stack.up("--skip-preview").orThrow();

    expect(await inGuest(lab.proxmox.vm("k8s-worker-01"), "cat ~ops/runs")).to.equal("installed\ninstalled\n");
    expect(await inGuest(lab.proxmox.vm("k8s-worker-03"), "cat ~ops/runs")).to.equal("bare\n");
    expect(await readyNodes(lab, outputs.kubeconfig)).to.eql([...names, "k8s-worker-03"]);
  });

  it("ends, and shows the output, when a playbook fails with one very long line", async () => {
    const playbook = join(scratchDirectory("playbook"), "loud.yaml");
    const tasks = [{ name: "shout", raw: "seq 1 20000; exit 1" }];
    writeFileSync(playbook, dump([{ hosts: "servers", gather_facts: false, tasks }]));
    stack.set("ansible", { playbook });
    const { code, text } = await stack.up("--skip-preview");
    expect(code).to.not.equal(0);
    expect(text).to.include("TASK [shout]").and.include("19999");
  });
});
