import { expect } from "chai";
import { ANNEX, liveCluster } from "./live-cluster";

describe("kubernetes.join with k3s", () => {
  const cluster = liveCluster({ settings: { workerTemplate: undefined } });

  it("adds a pool and a template to a cluster of another stack", async () => {
    const { lab, outputs } = cluster;
    const stack = await lab.stack({
      name: "annex",
      settings: { ...ANNEX, "kubernetes.join.endpoint": outputs.apiEndpoint },
      secrets: { "kubernetes.join.token": outputs.nodeToken },
    });
    await stack.up("--skip-preview").orThrow();
    expect(await cluster.kubectl("get", "nodes", "-l", "from=annex", "-o=name")).to.equal("node/annex-extra-0\n");
    await lab.proxmox.cloneByHand(9201, "annex-clone");
    await lab.waitUntilReady(outputs.kubeconfig, "annex-clone");
  });
});
