// Plays k3s's Helm controller and the charts' own controllers, which the lab lacks. It installs stand-ins, not the charts.
import { load, loadAll } from "js-yaml";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Lab, scratchDirectory, waitFor } from "../lab";
import { cachePath } from "../lab/paths";

const text = { type: "string" };
const flag = { type: "boolean" };

/** The fields of a HelmChart's spec, from k3s's documentation. The k3s double's own CRD takes anything. */
const SPEC = {
  ...Object.fromEntries(
    ["chart", "repo", "version", "targetNamespace", "valuesContent", "timeout"].map((key) => [key, text]),
  ),
  createNamespace: flag,
  bootstrap: flag,
  failurePolicy: { ...text, enum: ["abort", "reinstall"] },
  set: { type: "object", additionalProperties: { "x-kubernetes-int-or-string": true } },
  valuesSecrets: {
    type: "array",
    items: { type: "object", properties: { name: text, keys: { type: "array", items: text }, ignoreUpdates: flag } },
  },
};

function merge(base: any, over: any): any {
  if (typeof base !== "object" || typeof over !== "object" || Array.isArray(over)) return over;
  return { ...base, ...Object.fromEntries(Object.keys(over).map((key) => [key, merge(base[key], over[key])])) };
}

export class Cluster {
  constructor(
    private readonly lab: Lab,
    readonly kubeconfig: string,
  ) {}

  async kubectl(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.lab.kubectl(this.kubeconfig, ...args);
    if (code !== 0) throw new Error(`kubectl ${args[0]}: ${stderr}`);
    return stdout;
  }

  /** Undefined if there is no such object. */
  async get(namespace: string, object: string): Promise<any> {
    const json = await this.kubectl("get", "-n", namespace, object, "--ignore-not-found", "-o", "json");
    return json ? JSON.parse(json) : undefined;
  }

  async apply(...items: unknown[]): Promise<void> {
    const file = join(scratchDirectory("objects"), "list.json");
    writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    await this.kubectl("apply", "--server-side", "--force-conflicts", "--field-manager=test", "-f", file);
  }

  async tightenHelmChartCrd(): Promise<void> {
    const value = { type: "object", properties: { spec: { type: "object", properties: SPEC } } };
    const patch = [{ op: "replace", path: "/spec/versions/0/schema/openAPIV3Schema", value }];
    await this.kubectl("patch", "crd", "helmcharts.helm.cattle.io", "--type=json", "-p", JSON.stringify(patch));
  }

  /** The values that Helm would be given for a release, once its HelmChart exists. */
  async valuesOf(release: string): Promise<any> {
    const chart = await this.awaitObject("kube-system", `helmchart/${release}`);
    let values = load(chart.spec.valuesContent);
    for (const { name, keys } of chart.spec.valuesSecrets) {
      const { data } = await this.get("kube-system", `secret/${name}`);
      for (const key of keys) values = merge(values, load(Buffer.from(data[key], "base64").toString()));
    }
    return values;
  }

  /** Makes what kproximate's chart makes, with the lab's image. It waits for values that name another template. */
  async installKproximate(formerTemplate?: string): Promise<any> {
    const changed = async () => {
      const values = await this.valuesOf("kproximate");
      return values.kproximate.config.kpNodeTemplateName !== formerTemplate && values;
    };
    const values = await waitFor("new values", changed, { timeoutMs: 900_000, intervalMs: 3000 });
    const { kpNodeTemplateName } = values.kproximate.config;
    const metadata = (name: string) => ({ namespace: "kproximate", name });
    const deployment = (name: string) => ({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: metadata(name),
      spec: {
        selector: { matchLabels: { name } },
        template: {
          metadata: { labels: { name } },
          spec: { nodeSelector: values.nodeSelector, containers: [{ name, image: "lab/web:1" }] },
        },
      },
    });
    await this.apply(
      { apiVersion: "v1", kind: "ConfigMap", metadata: metadata("kproximate"), data: { kpNodeTemplateName } },
      deployment("kproximate-controller"),
      deployment("kproximate-worker"),
    );
    return values;
  }

  /** Installs Flux's real CRDs once the HelmChart exists, and reports the repository as fetched. */
  async installFlux(): Promise<void> {
    await this.valuesOf("flux");
    const objects = loadAll(readFileSync(cachePath("flux/install.yaml"), "utf8")) as any[];
    await this.apply(...objects.filter((object) => object?.kind === "CustomResourceDefinition"));
    await this.reportFetched();
  }

  async reportFetched(): Promise<void> {
    const { metadata } = await this.awaitObject("flux-system", "gitrepository/flux-system");
    const ready = { type: "Ready", status: "True", reason: "Succeeded", message: "stored artifact" };
    const conditions = [
      { ...ready, observedGeneration: metadata.generation, lastTransitionTime: metadata.creationTimestamp },
    ];
    const patch = JSON.stringify({ status: { conditions } });
    await this.kubectl(
      "patch",
      "-n",
      "flux-system",
      "gitrepository/flux-system",
      "--subresource=status",
      "--type=merge",
      "-p",
      patch,
    );
  }

  /** Records a snapshot as k3s does, in an ETCDSnapshotFile. The k3s double has no such kind. */
  async recordSnapshot(name: string, taken: Date, readyToUse = true): Promise<void> {
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    await this.apply({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: "etcdsnapshotfiles.k3s.cattle.io" },
      spec: {
        group: "k3s.cattle.io",
        scope: "Cluster",
        names: { kind: "ETCDSnapshotFile", plural: "etcdsnapshotfiles" },
        versions: [{ name: "v1", served: true, storage: true, schema }],
      },
    });
    await this.kubectl("wait", "--for=condition=Established", "crd/etcdsnapshotfiles.k3s.cattle.io");
    await this.apply({
      apiVersion: "k3s.cattle.io/v1",
      kind: "ETCDSnapshotFile",
      metadata: { name },
      spec: { snapshotName: name },
      status: { creationTime: taken.toISOString(), readyToUse },
    });
  }

  private awaitObject(namespace: string, object: string): Promise<any> {
    const ask = () => this.get(namespace, object).catch(() => undefined);
    return waitFor(object, ask, { timeoutMs: 900_000, intervalMs: 3000 });
  }
}
