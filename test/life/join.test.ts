import { expect } from "chai";
import type { Stack } from "../lab";
import { ANNEX, consentIn, liveCluster, planIn } from "./live-cluster";

describe("kubernetes.join with k3s", () => {
  const cluster = liveCluster({ settings: { workerTemplate: undefined } });
  const NODE = "annex-extra-0";
  let annex: Stack;

  it("adds a pool and a template to a cluster of another stack", async () => {
    const { lab, outputs } = cluster;
    annex = await lab.stack({
      name: "annex",
      settings: { ...ANNEX, "kubernetes.join.endpoint": outputs.apiEndpoint },
      secrets: { "kubernetes.join.token": outputs.nodeToken },
    });
    await annex.up("--skip-preview").orThrow();
    expect(await cluster.kubectl("get", "nodes", "-l", "from=annex", "-o=name")).to.equal(`node/${NODE}\n`);
    await lab.proxmox.cloneByHand(9201, "annex-clone");
    await lab.waitUntilReady(outputs.kubeconfig, "annex-clone");
    expect((await annex.preview().orThrow()).changes).to.eql([]);
  });

  it("has a mistyped flag taken back", async () => {
    annex.set("kubernetes.agentConfig", { "kubelet-arg": ["max-pod=77"] });
    expect((await annex.up("--skip-preview")).text).to.include(`${NODE}: failed while`);
    annex.set("kubernetes.agentConfig", undefined);
    await annex.up("--skip-preview").orThrow();
    expect(await cluster.on(NODE, "systemctl is-active k3s-agent; cat /etc/rancher/k3s/config.yaml"))
      .to.match(/^active/)
      .and.not.include("max-pod");
  });

  it("starts a node that is off", async () => {
    await cluster.lab.proxmox.powerOff(9200);
    expect(planIn(await annex.up("--skip-preview").orThrow())).to.eql([`start: ${NODE} (its VM is off)`]);
  });

  it("asks a node itself what it holds, and removes it with consent", async () => {
    await cluster.on(NODE, "mkdir -p /var/lib/rancher/k3s/storage/pvc-1234_shop_orders");
    annex.set("workers.extra.count", 0);
    const { code, text } = await annex.up();
    expect(code).to.not.equal(0);
    expect(text).to.include(`${NODE} cannot go: it holds the local volumes pvc-1234`);

    annex.set("discardVolumesOn", consentIn(text));
    expect(planIn(await annex.up().orThrow())).to.eql([
      `remove: ${NODE} (with no drain, since no server is ours, and with it the local volumes pvc-1234)`,
    ]);
    expect(cluster.lab.proxmox.vms.map(({ id }) => id)).to.not.include(9200);
  });
});
