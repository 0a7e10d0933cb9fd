import { expect } from "chai";
import { annex, clusterIn } from "../e2e/kubeadm-cluster";

describe("kubernetes.join with k3s", () => {
  const cluster = clusterIn(() => ({ workerTemplate: undefined }));

  it("adds a pool and a template to a cluster of another stack", async () => {
    const { lab, outputs, kubectl } = cluster;
    const stack = await lab.stack({
      name: "annex",
      settings: { ...annex, "kubernetes.join.endpoint": outputs.apiEndpoint },
      secrets: { "kubernetes.join.token": outputs.nodeToken },
    });
    await stack.up("--skip-preview").orThrow();
    expect(await kubectl("get", "nodes", "-l", "from=annex", "-o=name")).to.equal("node/annex-extra-0\n");
    await lab.proxmox.cloneByHand(9201, "annex-clone");
    await lab.waitUntilReady(outputs.kubeconfig, "annex-clone");
  });
});
