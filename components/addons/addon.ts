import { dump } from "js-yaml";
import type { ChartSettings } from "../settings/addons";
import type { Settings } from "../settings/schema";

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; annotations?: Record<string, string> };
  [field: string]: unknown;
}

/** One YAML document. kubectl gets the text as it was written, since it reads `0644` and `yes` unlike js-yaml. */
export interface Document {
  text: string;
  objects: KubeObject[];
}

/** Something that must hold before the add-on counts as installed. */
export interface Proof {
  namespace: string;
  object: string;
  /** As `kubectl wait --for` takes it. */
  condition: string;
  likelyCause: string;
}

/** Objects that are applied, pruned and removed together. */
export interface Addon {
  documents: Document[];
  proofs: Proof[];
}

/** An object with this annotation stays in the cluster when it leaves the stack. */
export const KEEP = { "kubestead.io/keep": "true" };

export function yaml(value: unknown): string {
  return dump(value, { lineWidth: -1, skipInvalid: true, noRefs: true });
}

export function documentOf(object: KubeObject): Document {
  return { text: yaml(object), objects: [object] };
}

export function secretObject(namespace: string, name: string, entries: Record<string, string>): KubeObject {
  // Not stringData: a server-side apply could not take one of its keys away again.
  const data = Object.entries(entries).map(([key, value]) => [key, Buffer.from(value).toString("base64")]);
  return { apiVersion: "v1", kind: "Secret", metadata: { namespace, name }, data: Object.fromEntries(data) as object };
}

interface Release {
  name: string;
  namespace: string;
  chart: ChartSettings;
  values: object;
  secretValues?: object;
}

/** What has k3s's Helm controller install a chart. Helm merges our values, then the secret ones, then the user's. */
export function helmRelease({ name, namespace, chart, values, secretValues = {} }: Release): KubeObject[] {
  const files = { "secrets.yaml": yaml(secretValues), "overrides.yaml": yaml(chart.values) };
  const secret = secretObject("kube-system", `kubestead-${name}-values`, files);
  const spec = {
    chart: chart.address,
    version: chart.version,
    targetNamespace: namespace,
    valuesContent: yaml(values),
    valuesSecrets: [{ name: secret.metadata.name, keys: Object.keys(files) }],
  };
  return [
    secret,
    { apiVersion: "helm.cattle.io/v1", kind: "HelmChart", metadata: { namespace: "kube-system", name }, spec },
  ];
}

/** A chart's `clusterDomain`. Left out when it is the charts' default, since any new value upgrades a release. */
export function clusterDomain({ kubernetes }: Settings): string | undefined {
  const domain = kubernetes.serverConfig["cluster-domain"]?.toString();
  return domain === "cluster.local" ? undefined : domain;
}

export function helmLogHint(release: string): string {
  return `see \`kubectl logs -n kube-system job/helm-install-${release}\``;
}
