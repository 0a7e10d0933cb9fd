import { expect } from "chai";
import { type Lab, type Stack, startLab, versions } from "../lab";
import { inGuest } from "../lab/inspect";
import { leaksIn, ProcessWatch } from "../lab/leaks";
import { Cluster } from "./helm";
import { verify } from "./verify";

const PASSWORD = "the-git-password-4711";

function configMap(name: string, metadata = {}) {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name, ...metadata } };
}

function role(metadata = {}) {
  return {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name: "shop:reader", ...metadata },
  };
}

describe("Flux, manifests and verify on a live cluster", () => {
  let lab: Lab;
  let stack: Stack;
  let cluster: Cluster;
  const up = () => stack.up("--skip-preview");
  const configMaps = () => cluster.kubectl("get", "configmaps", "-n", "default", "-o", "jsonpath={..metadata.name}");

  before(async () => {
    lab = await startLab();
    stack = await lab.stack({ settings: { "controlPlane.protect": false } });
    await up().orThrow();
    cluster = new Cluster(lab, (await stack.outputs<any>()).kubeconfig);
  });
  after(() => lab?.stop());

  it("waits for Flux's CRDs, and gives them objects that they accept, with no secret leaked", async () => {
    stack.set("flux", { url: "https://git.example.com/home/lab.git", path: "/clusters/london-a/" });
    stack.setSecret("flux.secret.password", PASSWORD);
    const keep = { annotations: { "kubestead.io/keep": "true" } };
    const defaultNamespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: "default" } };
    const maps = [configMap("plain"), configMap("dropped"), configMap("kept", keep), configMap("moved")];
    stack.set("manifests", [defaultNamespace, role({ namespace: "kube-system" }), ...maps]);
    const processes = new ProcessWatch();
    const [{ text }] = await Promise.all([up().orThrow(), cluster.installFlux()]);

    const source = await cluster.get("flux-system", "gitrepository/flux-system");
    expect(source.spec).to.deep.include({ ref: { branch: "main" }, secretRef: { name: "flux-system" } });
    const sync = await cluster.get("flux-system", "kustomization/flux-system");
    expect(sync.spec).to.include({ path: "./clusters/london-a", deletionPolicy: "Orphan" });
    expect(atob((await cluster.get("flux-system", "secret/flux-system")).data.password)).to.equal(PASSWORD);
    expect(leaksIn([text, await stack.state(), processes.stop()].join(), { PASSWORD })).to.eql([]);
  });

  it("keeps Flux from pruning claims and namespaces when its path is edited", async () => {
    const labels = { "kustomize.toolkit.fluxcd.io/name": "flux-system" };
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    await cluster.apply(
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels } },
      {
        apiVersion: "v1",
        kind: "PersistentVolumeClaim",
        metadata: { name: "orders", namespace: "shop", labels },
        spec,
      },
    );
    stack.set("flux.path", "clusters/other");
    await up().orThrow();
    for (const object of ["namespace/shop", "pvc/orders"])
      expect((await cluster.get("shop", object)).metadata.annotations).to.include({
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
      });
    const { patches } = (await cluster.get("flux-system", "kustomization/flux-system")).spec;
    expect(JSON.stringify(patches)).to.include("PersistentVolumeClaim").and.include("Namespace");
  });

  it("fails on an object that the API server refuses, without quoting a Secret", async () => {
    const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: pin}\nstringData: {pin: 918273645}\n";
    stack.set("manifests", [configMap("halfway"), secret]);
    const { code, text } = await up();
    expect(code).not.to.equal(0);
    expect(text)
      .to.include("manifests: failed while applying objects")
      .and.include("[secret]")
      .and.not.include("918273645");
    expect(await configMaps())
      .to.include("halfway")
      .and.include("dropped");
  });

  it("prunes what left the list, and removes Flux but not what Flux deployed", async () => {
    const { uid } = (await cluster.get("default", "clusterrole/shop:reader")).metadata;
    await cluster.kubectl("label", "configmap", "moved", "kustomize.toolkit.fluxcd.io/name=flux-system");
    stack.set("manifests", [configMap("plain"), role()]);
    stack.set("flux", undefined);
    await up().orThrow();

    expect(await configMaps()).to.equal("kept kube-root-ca.crt moved plain");
    expect((await cluster.get("default", "clusterrole/shop:reader")).metadata.uid).to.equal(uid);
    const left = await cluster.kubectl("get", "helmcharts,gitrepositories,kustomizations,secrets", "-A", "-o", "name");
    expect(left).not.to.include("flux");
    expect(await cluster.get("flux-system", "deployment/source-controller")).to.equal(undefined);
    expect((await cluster.get("default", "namespace/flux-system")).status.phase).to.equal("Active");
  });

  it("fails verify for a wrong version, a stale snapshot and a clone that never joins, and removes that clone", async () => {
    const folder = "/var/lib/rancher/k3s/server/db/snapshots";
    const stale = `k3s etcd-snapshot save; touch --date '2 days ago' ${folder}/*; touch ${folder}/empty`;
    await inGuest(lab.proxmox.vm(9000), stale);
    stack.set("kubernetes.version", versions.previous);
    stack.set("timeouts.ready", "10s");
    lab.mirror.faults.dead = true;
    const { code, results, text } = await verify(stack);
    expect(results, text).to.include({ API: "ok", Nodes: "FAIL", etcd: "ok", Snapshot: "FAIL", "Clone joins": "FAIL" });
    expect(code).to.equal(1);
    expect(lab.proxmox.vms.map(({ id }) => id)).to.eql([9000, 9001]);
  });

  it("fails verify once the server is dead, and is destroyed without a call to it", async () => {
    await lab.proxmox.crashGuest(9000);
    expect(await verify(stack))
      .to.include({ code: 1 })
      .and.nested.include({ "results.API": "FAIL" });
    await stack.destroy("--skip-preview").orThrow();
    expect(lab.proxmox.vms).to.eql([]);
  });
});
