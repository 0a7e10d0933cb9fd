// Reads what Helm was given, and plays the controllers of Flux, which the lab lacks.
import { load, loadAll } from "js-yaml";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Lab, scratchDirectory, waitFor } from "../lab";
import { cachePath } from "../lab/paths";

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

  private awaitObject(namespace: string, object: string): Promise<any> {
    const ask = () => this.get(namespace, object).catch(() => undefined);
    return waitFor(object, ask, { timeoutMs: 900_000, intervalMs: 3000 });
  }
}
