import { expect } from "chai";
import { coreosPrivateKey, type Lab, type Stack, startLab } from "../lab";
import { addressOf, changesIn, type ClusterOutputs, inGuest, readyNodes } from "../lab/inspect";

describe("examples/Pulumi.coreos.yaml, on a guest in the shape of Fedora CoreOS", () => {
  let lab: Lab, stack: Stack, outputs: ClusterOutputs;

  before(async () => {
    lab = await startLab();
    await lab.proxmox.addTemplate("coreos", { id: 900, name: "fedora-coreos" });
    stack = await lab.stack({
      name: "coreos",
      file: "examples/Pulumi.coreos.yaml",
      secrets: { "guest.privateKey": coreosPrivateKey() },
      // Only `insecure` lets the API's certificate pass.
      env: { SSL_CERT_FILE: undefined },
    });
    await stack.up("--skip-preview").orThrow();
    outputs = await stack.outputs();
  });
  after(() => lab?.stop());

  it("brings every node to Ready with no cloud-init, no apt and a read-only /usr", async () => {
    expect(await readyNodes(lab, outputs.kubeconfig)).to.have.members(outputs.nodes.map(({ name }) => name));
    await inGuest(lab.proxmox.vm(3130), "! command -v cloud-init && ! command -v apt-get && ! touch /usr/probe");
  });

  it("makes the VMs as asked, in the pool, on the template's controller", () => {
    const ids = [3120, 3130, 3131, 3132];
    expect(outputs.nodes.map(({ id }) => id)).to.eql(ids);
    expect([...lab.proxmox.access.pools.get("kubernetes")!.vms]).to.have.members(ids);
    for (const { config, seed } of ids.map((id) => lab.proxmox.vm(id))) {
      expect(config).to.include({ sockets: 2, cores: 2, memory: "2048", scsihw: "virtio-scsi-pci" });
      expect(config.scsi0).to.include("size=10G");
      expect(seed, "a cloud-init drive").to.equal(undefined);
    }
    expect(lab.proxmox.tasks.filter(({ exitStatus }) => exitStatus !== "OK").map(({ log }) => log)).to.eql([]);
  });

  it("sets each hostname over SSH, and finds each lease", async () => {
    for (const { name, address, id } of outputs.nodes) {
      expect(address).to.equal(await addressOf(lab.proxmox.vm(id)));
      const login = { address, user: "core", privateKey: coreosPrivateKey() };
      expect((await lab.ssh(login, "uname -n; cat /etc/hostname")).stdout).to.equal(`${name}\n${name}\n`);
    }
  });

  it("hands the time-outs to the provider", async () => {
    const { resources } = JSON.parse(await stack.state()).deployment as {
      resources: { type: string; inputs: object }[];
    };
    const vms = resources.filter(({ type }) => type.endsWith(":VmLegacy"));
    expect(vms).to.have.length(4);
    for (const { inputs } of vms) expect(inputs).to.include({ timeoutClone: 1800, timeoutStopVm: 7200 });
  });

  it("changes nothing at a second up, even when the template has gone", async () => {
    await lab.proxmox.pvesh("DELETE", "/nodes/london-a/qemu/900");
    expect(changesIn(await stack.up("--skip-preview").orThrow())).to.eql([]);
  });
});
