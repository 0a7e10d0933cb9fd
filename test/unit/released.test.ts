// A quick share of `npm run test:release`: the values by which a released stack decides to restart and to replace.
import { expect } from "chai";
import { createHash } from "node:crypto";
import { documentOf } from "../../components/addons/addon";
import { applyScript } from "../../components/addons/scripts";
import { deployCluster, type Deployment, londonA } from "./mocks";
import { accepted } from "./settings/check";

const workers = { general: { address: "192.168.100.20" } };
const floating = { workers, "kubernetes.apiAddress": "192.168.100.9" };
const scaled = { ...floating, autoscaler: { maxNodes: 2 } };

function hashesIn(made: Deployment) {
  const { nodes } = made.named("cluster-rollout").inputs.wanted;
  return [...nodes.map(({ former }: any) => former.disruption), made.named("cluster-template-9001").inputs.name];
}

describe("the hashes of state format 1", () => {
  // Printed by commit ad1f321 under the same mocks.
  const K3S = ["27b6a0ae6538d7ca", "ad0c8ddb862aa10e", "london-a-worker-template-a3dfd324"];
  const KUBEADM = ["f8b3501ea9321daa", "3dd704f881878bdf", "london-a-worker-template"];

  it("hold for k3s", async () => expect(hashesIn(await deployCluster(londonA(scaled)))).to.eql(K3S));

  it("hold for kubeadm, which has no use for a mirror with no endpoint", async () => {
    const kubeadm = { "kubernetes.distribution": "kubeadm", "kubernetes.version": "v1.36.4" };
    const args = londonA({ ...floating, ...kubeadm, "kubernetes.registries.mirrors": { "*": null } });
    expect(hashesIn(await deployCluster(args))).to.eql(KUBEADM);
  });

  it("hold for the script of the user's manifests, which runs again when its text changes", () => {
    const documents = [documentOf({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "g" }, data: { t: "h" } })];
    const hashOf = (edits = {}) =>
      createHash("sha256")
        .update(applyScript(accepted(edits), "manifests", { documents, proofs: [] }, { bootstrapId: "T" }))
        .digest("hex")
        .slice(0, 16);
    expect(hashOf()).to.equal("de4b8573d8b5d0b6");
    expect(hashOf({ "kubernetes.distribution": "kubeadm", "kubernetes.version": "v1.36.4" })).to.equal(
      "d1fa914109021c24",
    );
  });

  it("hold beside such a mirror that the release dropped, and change for a new one", async () => {
    const args = londonA({ ...scaled, "kubernetes.registries.mirrors": { "ghcr.io": null } });
    const inherited = { isFromFormat1: true, apiAddress: "", bareMirrors: ["ghcr.io"] };
    const takenOver = await deployCluster(args, {
      state: ({ type }) => (type.endsWith(":Ledger") ? { inherited } : {}),
    });
    expect(hashesIn(takenOver)).to.eql(K3S);
    expect(takenOver.named("cluster-rollout").inputs.variables["workers.general"]).to.include("ghcr.io: {}");
    for (const hash of hashesIn(await deployCluster(args))) expect(K3S).to.not.include(hash);
  });
});
