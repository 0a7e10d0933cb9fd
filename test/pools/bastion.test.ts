import { expect } from "chai";
import { dump } from "js-yaml";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { kubestead, type Lab, scratchDirectory, type Stack, startLab, waitFor } from "../lab";
import { type ClusterOutputs, inGuest, readyNodes } from "../lab/inspect";
import { must } from "../lab/process";

const [router, bastionAddress] = ["192.168.30.1", "192.168.30.5"];

describe("a cluster on a VLAN behind a bastion, made from a cloud image with the token alone", () => {
  let lab: Lab, stack: Stack, outputs: ClusterOutputs;

  before(async () => {
    lab = await startLab();
    const { publicKey, privateKey } = lab.proxmox.ssh;
    const config = {
      net0: "virtio,bridge=vmbr0,tag=30",
      ipconfig0: `ip=${bastionAddress}/24,gw=${router}`,
      ciuser: "jump",
      ciupgrade: 0,
      sshkeys: encodeURIComponent(publicKey),
    };
    await lab.proxmox.addTemplate("packer", { id: 900, name: "jump", config });
    const bastion = await lab.proxmox.cloneByHand(900, "bastion");
    // The VLAN's bridge exists now, and the lab's router takes an address on it.
    must("ip", "address", "add", `${router}/24`, "dev", "vmbr0v30");
    const readHostKey = async () =>
      (await bastion.guest!.exec("systemctl is-active -q ssh && cat /etc/ssh/ssh_host_ed25519_key.pub")).stdout;
    const hostKey = await waitFor("the bastion's sshd", readHostKey, { timeoutMs: 300_000, intervalMs: 2000 });

    const playbook = join(scratchDirectory("playbook"), "probe.yaml");
    writeFileSync(playbook, dump([{ hosts: "all", gather_facts: false, tasks: [{ raw: "touch /tmp/played" }] }]));
    const settings = {
      proxmox: { ssh: false, vlan: 30 },
      network: { subnet: "192.168.30.0/24", gateway: router },
      "controlPlane.address": "192.168.30.10",
      workers: { general: { vmId: 9100, address: "192.168.30.20" } },
      workerTemplate: undefined,
      "guest.securityUpdates": false,
      bastion: { host: bastionAddress, user: "jump", hostKey },
      ansible: { playbook },
    };
    stack = await lab.stack({ name: "vlan", settings, secrets: { "bastion.privateKey": privateKey } });
    await stack.up("--skip-preview").orThrow();
    outputs = await stack.outputs();
  });
  after(() => lab?.stop());

  it("is Ready on the VLAN, with no snippet", async () => {
    expect(await readyNodes(lab, outputs.kubeconfig)).to.eql(["vlan-general-0", "vlan-server-0"]);
    for (const { id } of outputs.nodes) expect(lab.proxmox.vm(id).config.net0).to.include("tag=30");
    expect(lab.proxmox.files().map(({ type }) => type)).to.eql(["import"]);
  });

  it("makes every login through the bastion, Ansible's and the command's too", async () => {
    expect(await kubestead(stack, "ssh", "vlan-general-0", "--", "hostname")).to.include({
      stdout: "vlan-general-0\n",
    });
    for (const { id } of outputs.nodes) {
      const log = await inGuest(lab.proxmox.vm(id), "test -e /tmp/played && journalctl --identifier sshd --output cat");
      const sources = [...log.matchAll(/^Accepted publickey for \S+ from (\S+)/gm)].map(([, source]) => source);
      expect([...new Set(sources)]).to.eql([bastionAddress]);
    }
  });
});
