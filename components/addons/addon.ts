import { yaml } from "../../cloudinit/yaml";
import { distributionOf } from "../distribution";
import { digest } from "../settings/digest";
import { tolerationOf } from "../settings/labels-and-taints";
import type { Settings } from "../settings/schema";
import type { Variables } from "../shell/variables";

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string> };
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

export interface Release {
  name: string;
  namespace: string;
  /** Fields of the HelmChart's spec that say where the chart is. */
  source: Record<string, unknown>;
  /** Ours. They hold no secret. */
  values: object;
  /** YAML by file name, which Helm lays over `values` in this order. They go into a Secret. */
  valueFiles: Record<string, string>;
  /** What the chart needs in the cluster first. */
  needs: KubeObject[];
  /** Its job runs on a server, Ready or not. */
  isBootstrap?: boolean;
}

/** Objects that are applied, pruned and removed together. */
export interface Addon {
  /** It is deployed and available before the documents are applied. */
  release?: Release;
  documents: Document[];
  proofs: Proof[];
  /** A shell function in `<library>.sh` that applies it, and does what else it needs. */
  step?: { name: string; library: string; variables?: Variables };
}

/** An object with this annotation stays in the cluster when it leaves the stack. */
export const KEEP = { "kubestead.io/keep": "true" };

export function documentOf(object: KubeObject): Document {
  return { text: yaml(object), objects: [object] };
}

export function secretObject(namespace: string, name: string, entries: Record<string, string>): KubeObject {
  // Not stringData: a server-side apply could not take one of its keys away again.
  const data = Object.entries(entries).map(([key, value]) => [key, Buffer.from(value).toString("base64")]);
  return { apiVersion: "v1", kind: "Secret", metadata: { namespace, name }, data: Object.fromEntries(data) as object };
}

/** For pods that need the host's network or devices. */
export function privilegedNamespace(name: string): KubeObject {
  return {
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name, labels: { "pod-security.kubernetes.io/enforce": "privileged" } },
  };
}

/** For the pods that hold a Proxmox token, so that it reaches no worker. */
export function onServers(settings: Settings, ...moreTaints: string[]): object {
  const { serverLabels } = distributionOf(settings);
  return {
    nodeSelector: serverLabels,
    tolerations: [...settings.controlPlane!.taints, ...moreTaints].map(tolerationOf),
  };
}

const AUTHORITY = "proxmox-ca";

/** Neither add-on has a setting for a CA. Go reads the system's folder as it starts. */
export const AUTHORITY_VOLUME = { name: AUTHORITY, configMap: { name: AUTHORITY } };
export const AUTHORITY_MOUNT = { name: AUTHORITY, mountPath: "/etc/ssl/certs/proxmox.pem", subPath: "ca.pem" };

/** For a pod, which has to restart for another CA. */
export function authorityAnnotations(authority: string): Record<string, string> {
  return { "kubestead.io/authority": digest(authority) };
}

export function authorityObject(namespace: string, authority: string): KubeObject {
  return {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { namespace, name: AUTHORITY },
    data: { "ca.pem": authority },
  };
}

/** A chart's `clusterDomain`. Left out when it is the charts' default, since any new value upgrades a release. */
export function clusterDomain({ kubernetes }: Settings): string | undefined {
  const domain = kubernetes.serverConfig["cluster-domain"]?.toString();
  return domain === "cluster.local" ? undefined : domain;
}
