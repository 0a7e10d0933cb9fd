// The first `up` on a released stack, with more to do than take it over.
import { expect } from "chai";
import { GENERAL_POOL, liveCluster, localVolume, planIn, server, worker } from "../life/live-cluster";

const settings = { "workers.general": { ...GENERAL_POOL, count: 2 }, workerTemplate: undefined };

describe("a released stack whose first `up` has fewer workers", () => {
  const greeting = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "greeting" } };
  const cluster = liveCluster({ released: 1, settings: { ...settings, manifests: [greeting] } });
  const ids = () => cluster.lab.proxmox.vms.map(({ id }) => id);

  it("keeps one whose volume the release would not have noticed", async () => {
    await cluster.apply(localVolume(worker(1), { key: "kubernetes.io/os", operator: "In", values: ["linux"] }));
    cluster.stack.useCheckout();
    for (const flags of [[], ["--skip-preview"]])
      expect(await cluster.failingUp({ "workers.general.count": 1 }, flags)).to.include(
        "it holds the local volumes photos",
      );
    expect(ids()).to.eql([9000, 9100, 9101]);
  });

  it("lets it go with consent, beside other edits", async () => {
    const discardVolumesOn = await cluster.consentFor();
    const result = await cluster.up({ discardVolumesOn, "workers.general.memory": "3G", manifests: [] });
    // CoreDNS may be on any node.
    expect(planIn(result).map((line) => line.replace("1 pod ", "0 pods "))).to.eql([
      `update in place: ${server(0)} (this release of kubestead, zone and region labels)`,
      `drain and reboot: ${worker(0)} (memory 4G to 3G, this release of kubestead)`,
      `update in place: ${worker(0)} (zone and region labels)`,
      `remove: ${worker(1)} (0 pods will move, and with it the local volumes photos)`,
      "delete from the cluster: ConfigMap greeting in default",
    ]);
    expect(ids()).to.eql([9000, 9100]);
    expect(await cluster.kubectl("get", "configmaps", "-o=name")).to.not.include("greeting");
    expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
  });
});

describe("a released stack whose first `up` misses a VM", () => {
  const cluster = liveCluster({ released: 1, settings: { ...settings, "proxmox.ssh": false } });

  it("is told the one step to take, and that makes the VM anew", async () => {
    await cluster.lab.proxmox.deleteByHand(9101);
    cluster.stack.useCheckout();
    const text = await cluster.failingUp({}, []);
    expect(text)
      .to.match(new RegExp(`${worker(1)}: its VM is gone.*pulumi up --refresh`))
      .and.not.include("Updating (");
    const result = await cluster.up({}, { flags: ["--refresh"] });
    expect(planIn(result)).to.include(`rebuild: ${worker(1)} (its VM is gone)`);
    expect(result.changes.map(({ name }) => name)).to.not.include("cluster-general-0-learn-host-key");
  });

  it("needs no refresh from then on", async () => {
    await cluster.lab.proxmox.deleteByHand(9100);
    expect(planIn(await cluster.up())).to.eql([`rebuild: ${worker(0)} (its VM is gone)`]);
  });
});
