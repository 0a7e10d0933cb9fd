import { expect } from "chai";
import { dump } from "js-yaml";
import { Cluster } from "./helm";
import { verify } from "./verify";
import { kubestead, type Lab, type Stack, startLab } from "../lab";

const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { namespace: "shop", name: "one" } };
const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } };
const schema = { openAPIV3Schema: { type: "object" } };
const crd = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "widgets.example.com" },
  spec: {
    group: "example.com",
    scope: "Namespaced",
    names: { kind: "Widget", plural: "widgets" },
    versions: [{ name: "v1", served: true, storage: true, schema }],
  },
};

describe("a cluster with manifests", () => {
  let lab: Lab;
  let stack: Stack;
  let cluster: Cluster;

  before(async () => {
    lab = await startLab();
    const manifests = [[widget, crd, namespace].map((object) => dump(object)).join("---\n")];
    stack = await lab.stack({ settings: { manifests } });
    await stack.up("--skip-preview").orThrow();
    cluster = new Cluster(lab, (await stack.outputs<any>()).kubeconfig);
  });
  after(() => lab?.stop());

  it("has them after its first up, although an object is listed before its CRD and its namespace", async () => {
    expect(await cluster.get("shop", "widget/one")).to.have.property("kind", "Widget");
  });

  it("passes verify, which leaves no clone behind", async () => {
    expect((await kubestead(stack, "snapshot", "save")).code).to.equal(0);
    const { code, results, text } = await verify(stack);
    const all = ["API", "Nodes", "Reboots", "etcd", "Certificates", "Snapshot", "Clone joins"];
    const passed = Object.fromEntries(all.map((check) => [check, "ok"]));
    expect(results, text).to.eql({ ...passed, Charts: "skip", HTTPS: "skip", Volumes: "skip", Backups: "skip" });
    expect(code).to.equal(0);
    expect(lab.proxmox.vms.map(({ id }) => id)).to.eql([9000, 9001]);
    expect(await cluster.kubectl("get", "nodes", "-o", "name")).to.equal("node/london-a-server-0\n");
  });

  it("loses them when the setting goes", async () => {
    stack.set("manifests", undefined);
    await stack.up("--skip-preview").orThrow();
    expect(await cluster.kubectl("get", "crds,namespaces,configmaps", "-A", "-o", "name")).not.to.match(
      /widgets|shop|manifests/,
    );
  });
});
