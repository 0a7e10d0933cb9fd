import { expect } from "chai";
import { flavours } from "./distributions";
import { GENERAL_POOL, guardedPod, liveCluster, localVolume, server, worker } from "./live-cluster";

for (const flavour of flavours) {
  describe(`${flavour.name}: workers come and go`, () => {
    const pool = { ...GENERAL_POOL, count: 3, labels: { "node-role.kubernetes.io/worker": "" } };
    const cluster = liveCluster({
      flavour,
      settings: { "workers.general": pool, workerTemplate: undefined, "timeouts.drain": "20s" },
    });
    const ids = () => cluster.lab.proxmox.vms.map(({ id }) => id);

    it("keeps a worker whose pod may not be evicted, and names the pod", async () => {
      await cluster.apply(...guardedPod(worker(1)));
      await cluster.kubectl("wait", "--for=condition=Ready", "pod/guarded", "--timeout=120s");
      const text = await cluster.failingUp({ "workers.general.remove": [worker(1)] });
      expect(text)
        .to.include(`${worker(1)}: failed while draining`)
        .and.include("default/guarded");
      expect(ids()).to.include(9101);
      await cluster.kubectl("delete", "pdb", "guarded");
    });

    it("keeps a worker that holds a local volume until it is told not to", async () => {
      await cluster.apply(localVolume(worker(1)));
      expect(await cluster.failingUp({})).to.include(`local volumes photos; move their data, or add ${worker(1)}@`);
      expect(ids()).to.include(9101);
    });

    it("removes one from the middle and moves no other", async () => {
      await cluster.up({ discardVolumesOn: await cluster.consentFor() });
      expect(ids()).to.eql([9000, 9100, 9102]);
      expect(Object.keys(await cluster.nodes())).to.have.members([server(0), worker(0), worker(2)]);
      expect(cluster.lab.proxmox.vms.map(({ starts }) => starts)).to.eql([1, 1, 1]);
    });

    it("uses the name again, and rebuilds a worker that was deleted by hand, labels and all", async () => {
      const { uid } = (await cluster.nodes())[worker(0)].metadata;
      await cluster.lab.proxmox.deleteByHand(9100);
      await cluster.up({ "workers.general.remove": undefined, discardVolumesOn: undefined });
      const nodes = await cluster.nodes();
      expect(nodes[worker(0)].metadata.uid).to.not.equal(uid);
      for (const n of [0, 1, 2])
        expect(nodes[worker(n)].metadata.labels).to.have.property("node-role.kubernetes.io/worker");
    });

    it("removes a dead worker without reaching it", async () => {
      await cluster.lab.proxmox.crashGuest(9102);
      await cluster.up({ "workers.general.count": 2 });
      expect(ids()).to.eql([9000, 9100, 9101]);
      expect(await cluster.nodes()).to.not.have.property(worker(2));
    });
  });
}
