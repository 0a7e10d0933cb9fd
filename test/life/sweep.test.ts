import { expect } from "chai";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { projectRoot, type Step } from "../lab";
import { liveCluster, server } from "./live-cluster";
import { type LabValues, rounds, SWEPT_STACK } from "./sweep-edits";

const harmsServer = ({ op, name }: Step) =>
  /^cluster-server-[012]($|-guard|-host-key)|^cluster-server-server-secret/.test(name) && /replace|delete/.test(op);

describe("an edit of any setting replaces or deletes no server", () => {
  const hosts = ["london-a", "london-b", "london-c"];
  const cluster = liveCluster({
    proxmox: { hosts, sharedStorage: true, directoryStorage: true, storageBridge: true, pciMappings: { gpu: hosts } },
    settings: SWEPT_STACK,
    independent: true,
  });
  let values: LabValues;
  let file: string;
  let deployed: string;

  before(async () => {
    const { proxmox, mirror } = cluster.lab;
    await proxmox.addTemplate("packer", { id: 500, name: "packer" });
    values = {
      apiToken: await proxmox.rotateToken(),
      hostPassword: proxmox.ssh.password,
      hostKey: proxmox.ssh.hostKey,
      caFile: proxmox.caFile,
      otherImage: `${mirror.imageUrl}?newer`,
      file: join(projectRoot, "package.json"),
    };
    cluster.stack.setSecret("proxmox.apiToken", values.apiToken);
    file = join(cluster.stack.directory, "Pulumi.london-a.yaml");
    deployed = readFileSync(file, "utf8");
    // A preview must do without the guests, and is quicker so.
    for (const { id, running } of proxmox.vms) if (running) await proxmox.crashGuest(id);
  });

  rounds({} as LabValues).forEach(({ name }, index) => {
    it(name, async () => {
      const { edits, refusals } = rounds(values)[index];
      writeFileSync(file, deployed);
      cluster.edit(edits);
      const { code, text, changes } = await cluster.stack.preview();
      expect(changes.filter(harmsServer)).to.eql([]);
      expect(code === 0, text).to.equal(!refusals);
      for (const refusal of refusals ?? []) expect(text).to.include(refusal);
      if (!refusals) expect(changes).to.not.eql([]);
    });
  });

  it("would notice a replacement", async () => {
    writeFileSync(file, deployed);
    await cluster.lab.proxmox.deleteByHand(cluster.lab.proxmox.vm(server(1)).id);
    const { changes } = await cluster.stack.preview();
    expect(changes.filter(harmsServer)).to.not.eql([]);
  });
});
