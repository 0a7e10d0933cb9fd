// The routes by which a worker's data could go. consent.test.ts has those through Pulumi's own flags.
import { expect } from "chai";
import { GENERAL_POOL, guardedPod, liveCluster, localVolume, planIn, server, worker } from "./live-cluster";

describe("a worker with data", () => {
  const pool = { ...GENERAL_POOL, extraDisks: [{ size: "8G" }] };
  const cluster = liveCluster({
    settings: { "workers.general": pool, workerTemplate: undefined, "timeouts.drain": "10s" },
  });
  const ids = () => cluster.lab.proxmox.vms.map(({ id }) => id);
  let staleEntries: string[];

  it("keeps its extra disk when its pool is emptied or renamed", async () => {
    const renamed = { other: { ...pool, address: "192.168.100.30", vmId: 9200 } };
    for (const workers of [{ general: { ...pool, count: 0 } }, renamed])
      expect(await cluster.failingUp({ workers }, []))
        .to.include(`${worker(0)} cannot go: it holds the extra disks scsi1 of 8G`)
        .and.not.include("Updating (");
  });

  it("keeps to a disruption budget although every other node is cordoned", async () => {
    await cluster.apply(...guardedPod(worker(0)));
    await cluster.kubectl("wait", "--for=condition=Ready", "pod/guarded", "--timeout=120s");
    await cluster.kubectl("cordon", server(0));
    staleEntries = await cluster.consentFor({ workers: { general: { ...pool, count: 0 } } });
    expect(await cluster.failingUp({ discardVolumesOn: staleEntries }))
      .to.include("1 pod will be evicted, and every other node is cordoned")
      .and.include(`${worker(0)}: failed while draining`);
    await cluster.kubectl("uncordon", server(0));
    await cluster.kubectl("delete", "pdb", "guarded");
  });

  it("goes with consent, and the plan still names the disk", async () => {
    expect(planIn(await cluster.up())).to.eql([
      `remove: ${worker(0)} (1 pod will move, and with it the extra disks scsi1 of 8G)`,
    ]);
    expect(ids()).to.eql([9000]);
  });

  it("is not covered by the entry of an earlier machine with the same name and disk", async () => {
    await cluster.up({ "workers.general.count": 1 });
    expect(await cluster.failingUp({ "workers.general.count": 0 })).to.include(
      `in place of ${staleEntries[0]}, which is not for this loss`,
    );
  });

  it("keeps a volume that is tied by a driver's own label, after its Node has been deleted", async () => {
    const discardVolumesOn = await cluster.consentFor();
    const volume = localVolume(worker(0));
    volume.spec.nodeAffinity.required.nodeSelectorTerms[0].matchExpressions = [
      { key: "topology.topolvm.io/node", operator: "In", values: [worker(0)] },
    ];
    await cluster.apply(volume);
    await cluster.kubectl("delete", "node", worker(0));
    expect(await cluster.failingUp({ discardVolumesOn })).to.include("it holds the local volumes photos and the extra");
    expect(ids()).to.eql([9000, 9100]);
  });

  it("is neither removed nor destroyed while the token cannot see it", async () => {
    const { proxmox } = cluster.lab;
    await cluster.up({ "workers.general.count": 1, "controlPlane.protect": false });
    const hidden = { path: "/vms/9100", users: "kubestead@pve", roles: "NoAccess" };
    await proxmox.pvesh("PUT", "/access/acl", hidden);
    const refusal = "VM 9100 exists, but the API token cannot see it";
    expect(await cluster.failingUp({ "workers.general.count": 0 })).to.include(refusal);
    const { code, text } = await cluster.stack.destroy("--skip-preview");
    expect([code === 0, text.includes(refusal)], text).to.eql([false, true]);
    expect(ids()).to.eql([9000, 9100]);

    await proxmox.pvesh("PUT", "/access/acl", { ...hidden, delete: 1 });
    await cluster.stack.destroy("--skip-preview").orThrow();
    expect(ids()).to.eql([]);
  });
});

describe("fewer servers, with protect on", () => {
  const cluster = liveCluster({ settings: { "controlPlane.count": 3, workerTemplate: undefined } });

  it("take an entry for each", async () => {
    const discardVolumesOn = await cluster.consentFor({ "controlPlane.count": 1 });
    expect(discardVolumesOn.map((entry) => entry.split("@")[0])).to.have.members([server(1), server(2)]);
    await cluster.up({ discardVolumesOn }, { watched: [] });
    expect(cluster.lab.proxmox.vms.map(({ id }) => id)).to.eql([9000]);
  });
});
