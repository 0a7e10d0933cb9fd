// After each failure, the old settings or another run must give a whole cluster.
import { expect } from "chai";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchDirectory, waitFor } from "../lab";
import { flavours } from "./distributions";
import {
  API_ADDRESS,
  GENERAL_POOL,
  guardedPod,
  liveCluster,
  type LiveCluster,
  planIn,
  says,
  server,
  SERVERS,
  worker,
} from "./live-cluster";

const shape = { workerTemplate: undefined, "timeouts.drain": "15s" };

/** Makes an edit that a disruption budget stops at `node`. */
async function stoppedAt(cluster: LiveCluster, node: string, edit: Record<string, unknown>) {
  await cluster.apply(...guardedPod(node));
  await cluster.kubectl("wait", "--for=condition=Ready", "pod/guarded", "--timeout=120s");
  expect(await cluster.failingUp(edit)).to.include(`${node}: failed while draining`);
  await cluster.kubectl("delete", "pdb/guarded", "pod/guarded", "--wait=false");
}

describe("a failed edit of workers", () => {
  const cluster = liveCluster({ settings: { ...shape, "workers.general": { ...GENERAL_POOL, count: 3 } } });
  const ids = () => cluster.lab.proxmox.vms.map(({ id }) => id);

  it("is taken back after 3 to 1 has stopped at the second", async () => {
    await stoppedAt(cluster, worker(1), { "workers.general.count": 1 });
    expect(ids()).to.eql([9000, 9100, 9101]);
    await cluster.up({ "workers.general.count": 3 });
    expect(ids()).to.eql([9000, 9100, 9101, 9102]);
  });

  it("is taken back after a disk has not fitted on the storage", async () => {
    cluster.lab.proxmox.faults.failNextTask("resize", { message: "out of space" });
    expect(await cluster.failingUp({ "controlPlane.disk": "3200G" })).to.include(
      `${server(0)}: failed while rebooting it (disk 32G to 3200G)`,
    );
    await cluster.up({ "controlPlane.disk": undefined });
    expect(cluster.lab.proxmox.vm(9000).starts).to.equal(1);
  });

  it("is taken back after one disk has grown, which keeps its size", async () => {
    await stoppedAt(cluster, worker(1), { "workers.general.disk": "40G", "workers.general.memory": "3G" });
    const result = await cluster.up({ "workers.general.disk": undefined, "workers.general.memory": undefined });
    expect(result.text).to.include(`${worker(0)}: a disk is larger than the settings say, and keeps its size`);
    expect(planIn(result)).to.eql([`drain and reboot: ${worker(0)} (memory 3G to 4G)`]);
  });

  it("is taken back after a file was written and a command failed", async () => {
    await cluster.failingUp({ guest: { files: [{ path: "/etc/half", content: "done" }], commands: ["false"] } });
    await cluster.on(server(0), "test -e /etc/half");
    await cluster.up({ guest: undefined });
    await cluster.on(server(0), "test ! -e /etc/half");
  });

  it("cannot come of a rebuild in the `up` that rotates the SSH key", async () => {
    await cluster.lab.proxmox.deleteByHand(9101);
    await cluster.up({ "rotate.sshKey": 1 }, { flags: ["--skip-preview", "--refresh"] });
    await cluster.up({ "guest.commands": ["touch /root/reached"] });
    await cluster.on(worker(1), "test -e /root/reached");
  });

  it("cannot come of a VM that is back from a backup with a new MAC address", async () => {
    const { proxmox } = cluster.lab;
    const { uid } = (await cluster.nodes())[worker(2)].metadata;
    await cluster.on(worker(2), "touch /root/data");
    const { net0 } = proxmox.vm(9102).config;
    await proxmox.powerOff(9102);
    await proxmox.pvesh("PUT", "/nodes/london-a/qemu/9102/config", { net0: "virtio,bridge=vmbr0" });
    await proxmox.start(9102);
    expect(proxmox.vm(9102).config.net0).to.not.equal(net0);
    await cluster.up({}, { flags: ["--skip-preview", "--refresh"] });
    expect((await cluster.nodes())[worker(2)].metadata.uid).to.equal(uid);
    await cluster.on(worker(2), "test -e /root/data");
  });
});

for (const flavour of flavours) {
  describe(`${flavour.name}: a failed edit of servers`, () => {
    const cluster = liveCluster({
      flavour,
      settings: {
        ...shape,
        "controlPlane.count": 3,
        "controlPlane.protect": false,
        "kubernetes.apiAddress": API_ADDRESS,
      },
    });

    it("is taken back after 3 to 1 has stopped at the second", async () => {
      await stoppedAt(cluster, server(1), { "controlPlane.count": 1 });
      expect(await cluster.etcdMembers()).to.eql(SERVERS.slice(0, 2));
      await cluster.up({ "controlPlane.count": 3 }, { watched: SERVERS.slice(0, 2) });
      expect(await cluster.etcdMembers()).to.eql(SERVERS);
    });

    it("is taken back after a run was killed as a server left etcd", async () => {
      const { smbios1 } = cluster.lab.proxmox.vm(server(2)).config;
      cluster.edit({ "controlPlane.count": 1 });
      await cluster.killedUp(says(`${server(2)}: leaving etcd`));
      await waitFor("its Node to go", async () => !(server(2) in (await cluster.nodes())), { intervalMs: 1000 });
      await cluster.up({ "controlPlane.count": 3 }, { watched: SERVERS.slice(0, 2) });
      expect(await cluster.etcdMembers()).to.eql(SERVERS);
      expect(cluster.lab.proxmox.vm(server(2)).config.smbios1).to.equal(smbios1);
    });
  });
}

describe("a first `up` on the wrong VLAN", () => {
  const settings = { ...shape, "workers.general": GENERAL_POOL, "proxmox.vlan": 77, "timeouts.connect": "15s" };

  for (const deletes of [false, true]) {
    describe(deletes ? "whose server is then deleted by hand" : "as it is", () => {
      const cluster = liveCluster({ deployed: false, settings });

      it("is corrected, and the VLAN of the live nodes then stays", async () => {
        expect(await cluster.failingUp({})).to.match(/192\.168\.100\.\d+ does not answer on SSH/);
        if (deletes) await cluster.lab.proxmox.deleteByHand(9000);
        cluster.edit({ "proxmox.vlan": undefined, "timeouts.connect": undefined });
        await cluster.stack.up().orThrow();
        await cluster.witness();
        await cluster.expectWhole();
        expect(await cluster.failingUp({ "proxmox.vlan": 77 }, [])).to.include("a live node keeps it");
      });
    });
  }

  describe("that is given up", () => {
    const cluster = liveCluster({ deployed: false, settings });

    it("is destroyed, although a VM has been deleted by hand", async () => {
      await cluster.failingUp({});
      await cluster.lab.proxmox.deleteByHand(9000);
      cluster.edit({ "controlPlane.protect": false });
      await cluster.stack.destroy("--run-program").orThrow();
      expect(cluster.lab.proxmox.vms).to.eql([]);
    });
  });
});

describe("a server and a worker that are lost, with proxmox.ssh false", () => {
  const cluster = liveCluster({ settings: { ...shape, "workers.general": GENERAL_POOL, "proxmox.ssh": false } });

  it("are restored, and later runs know their new host keys", async () => {
    const folder = "/var/lib/rancher/k3s/server/db/snapshots";
    const snapshot = join(scratchDirectory("snapshot"), "saved");
    const saved = await cluster.on(
      server(0),
      `k3s etcd-snapshot save --name saved >/dev/null 2>&1; base64 ${folder}/saved-*`,
    );
    writeFileSync(snapshot, Buffer.from(saved, "base64"));
    for (const id of [9000, 9100]) await cluster.lab.proxmox.deleteByHand(id);
    await cluster.up({ "controlPlane.restore": snapshot }, { flags: [], watched: [] });
    await cluster.up({ "controlPlane.restore": undefined, "workers.general.labels": { tier: "web" } });
    await cluster.up({ "workers.general.count": 0 });
  });
});
