import { expect } from "chai";
import { waitFor } from "../lab";
import { isReady } from "../lab/inspect";
import { flavours } from "./distributions";
import { expectInTurn, GENERAL_POOL, guardedPod, liveCluster, server, worker } from "./live-cluster";

for (const flavour of flavours) {
  describe(`${flavour.name}: an upgrade`, () => {
    const { previous, current } = flavour.versions;
    const cluster = liveCluster({
      flavour,
      settings: {
        "kubernetes.version": previous,
        "workers.general": { ...GENERAL_POOL, count: 3 },
        // After the only API server restarts, a kubelet may back off for a minute before it learns of an eviction.
        "timeouts.drain": "90s",
      },
    });
    const running = async () =>
      Object.fromEntries(
        Object.entries(await cluster.nodes()).map(([name, node]) => [name, node.status.nodeInfo.kubeletVersion]),
      );
    const snippet = () => cluster.lab.proxmox.files().find(({ id }) => id.includes("-worker-"))!.content;

    async function expectRefused(version: string) {
      const text = await cluster.failingUp({ "kubernetes.version": version }, []);
      expect(text).to.include(`to ${version}: Kubernetes cannot be downgraded`).and.not.include("Updating (");
    }

    it("refuses at preview to skip a minor version or to go back a patch", async () => {
      await expectRefused("v1.35.0");
      await expectRefused("v1.33.3");
    });

    it("refuses to leave a clone beyond the version skew", async () => {
      // The lab has no kubelet this old, so its Node is written by hand.
      const status = { nodeInfo: { kubeletVersion: "v1.30.14" } };
      await cluster.apply({ apiVersion: "v1", kind: "Node", metadata: { name: "ancient" }, status });
      const text = await cluster.failingUp({ "kubernetes.version": current });
      expect(text).to.include("the clone ancient runs v1.30.14, more than three minor versions behind");
      await cluster.kubectl("delete", "node", "ancient");
    });

    it("does not start on a degraded cluster", async () => {
      await cluster.lab.proxmox.crashGuest(9102);
      const text = await cluster.failingUp({ "kubernetes.version": current, "timeouts.connect": "20s" });
      expect(text)
        .to.include("must wait, since the cluster is degraded")
        .and.include(`${worker(2)}: its VM runs, but`);
      expect(new Set(Object.values(await running()))).to.eql(new Set([previous]));
      expect(snippet(), "the template waits too").to.not.include(current);

      cluster.edit({ "timeouts.connect": undefined });
      await cluster.lab.proxmox.powerOff(9102).then(() => cluster.lab.proxmox.start(9102));
      await cluster.cloneJoins("by-hand");
      await waitFor("the worker to return", async () => isReady((await cluster.nodes())[worker(2)]));
    });

    it("takes a snapshot, stops at the first node that fails, and names the clones that it leaves behind", async () => {
      await cluster.apply(...guardedPod(worker(1)));
      await cluster.kubectl("wait", "--for=condition=Ready", "pod/guarded", "--timeout=120s");
      const text = await cluster.failingUp({}, []);
      expect(text)
        .to.include(`${worker(1)}: failed while draining`)
        .and.include("default/guarded");
      expect(text).to.match(/Clones made by hand .*by-hand/);
      expect(await cluster.on(server(0), flavour.listSnapshots)).to.include("before-upgrade");
      expect(await running()).to.eql({
        [server(0)]: current,
        [worker(0)]: current,
        [worker(1)]: previous,
        [worker(2)]: previous,
        "by-hand": previous,
      });
      expect((await cluster.nodes())[worker(1)].spec.unschedulable).to.equal(undefined);
      expect(snippet()).to.include(previous).and.not.include(current);
    });

    it("resumes where it stopped, in batches, and ends with the template", async () => {
      await cluster.kubectl("delete", "pdb", "guarded");
      const result = await cluster.up({ "workers.general.maxUnavailable": 2 });
      expect(result.text).to.not.include(`${server(0)}: draining`);
      expectInTurn(result, [`${worker(2)}: draining`, `${worker(1)}: returning to service`]);
      expectInTurn(result, [`${worker(2)}: returning to service`, "cluster-template-snippet-london-a"]);
      await cluster.cloneJoins("newer");
      expect(await running()).to.include({
        [worker(1)]: current,
        [worker(2)]: current,
        newer: current,
        "by-hand": previous,
      });
    });

    it("refuses to go back once it is done", () => expectRefused("v1.33.4"));
  });
}
