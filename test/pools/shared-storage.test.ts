import { expect } from "chai";
import { type Lab, type Stack, startLab, waitFor } from "../lab";
import { changesIn, type ClusterOutputs, inGuest, readyNodes } from "../lab/inspect";

describe("several hosts with shared storage, from an existing template", () => {
  let lab: Lab, stack: Stack, kubeconfig: string;

  before(async () => {
    lab = await startLab({ hosts: ["london-a", "london-b", "london-c"], sharedStorage: true });
    await lab.proxmox.addTemplate("packer", { id: 900, name: "base", datastore: "shared" });
    const settings = {
      proxmox: { hosts: ["london-b", "london-a"], diskDatastore: "shared", snippetDatastore: "shared" },
      "image.url": undefined,
      "image.template": "base",
      "guest.securityUpdates": false,
    };
    stack = await lab.stack({ name: "shared", settings });
    await stack.up("--skip-preview").orThrow();
    ({ kubeconfig } = await stack.outputs<ClusterOutputs>());
  });
  after(() => lab?.stop());

  it("leaves security updates off when asked", async () => {
    const periodic = await inGuest(lab.proxmox.vm(9000), "test ! -e /usr/bin/unattended-upgrade && apt-config dump");
    expect(periodic).to.include('APT::Periodic::Unattended-Upgrade "0"');
  });

  it("moves nobody and loses no snippet when a host is added at the front", async () => {
    const before = lab.proxmox.files();
    stack.set("proxmox.hosts", ["london-c", "london-b", "london-a"]);
    const added = await stack.up("--skip-preview").orThrow();

    expect([...changesIn(added, ":VmLegacy"), ...changesIn(added, ":Command")]).to.eql([]);
    expect([9000, 9001].map((id) => lab.proxmox.vm(id).host)).to.eql(["london-b", "london-b"]);
    expect(lab.proxmox.files()).to.include.deep.members(before);
  });

  it("has a worker template, itself a clone, whose clones join from the new host", async () => {
    const clone = await lab.proxmox.cloneByHand(9001, "clone-1", { full: 1, target: "london-c" });
    expect(clone.host).to.equal("london-c");
    const isReady = async () => (await readyNodes(lab, kubeconfig)).includes("clone-1");
    await waitFor("the clone to be Ready", isReady, { timeoutMs: 600_000, intervalMs: 2000 });
  });

  it("still grows a live node's own boot disk once the image has another layout", async () => {
    stack.set("image", { url: lab.mirror.imageUrl });
    stack.set("controlPlane.disk", "40G");
    await stack.up("--skip-preview").orThrow();

    expect(lab.proxmox.vm(9001).config).to.include.keys("scsi0").and.not.have.any.keys("virtio0");
    expect(lab.proxmox.vm(9000).config).to.include({ bios: "ovmf" }).and.not.have.any.keys("scsi0");
    expect(lab.proxmox.vm(9000).config.virtio0).to.include("size=40G");
  });
});
