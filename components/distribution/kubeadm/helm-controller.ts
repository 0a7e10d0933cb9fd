import { digest } from "../../settings/digest";
import { tolerationOf } from "../../settings/labels-and-taints";
import { proxyEnvironment, proxyOf } from "../../settings/proxy-environment";
import type { Settings } from "../../settings/schema";
import { API_PORT, SERVER_LABEL } from "../contract";
import { documents } from "./config";

const NAME = "kubestead-helm-controller";
const IMAGE = "ghcr.io/k3s-io/helm-controller:v0.17.11";
const JOB_IMAGE = "docker.io/rancher/klipper-helm:v0.13.3-build20260727";

/** It may have to install the pod network, so it runs on a server's own network, Ready or not. */
export function helmController(settings: Settings): string {
  const proxy = proxyOf(settings);
  // It hands these on to its jobs.
  const ofProxy = Object.entries(proxy ? proxyEnvironment(proxy) : {}).map(([name, value]) => [name, btoa(value)]);
  const metadata = { namespace: "kube-system", name: NAME };
  const labels = { app: NAME };
  const annotations = { "kubestead.io/proxy": digest(proxy) };
  const unready = ["not-ready", "network-unavailable"].map((state) => `node.kubernetes.io/${state}:NoSchedule`);
  const env = {
    KUBERNETES_SERVICE_HOST: "127.0.0.1",
    KUBERNETES_SERVICE_PORT: String(API_PORT),
    DEFAULT_JOB_IMAGE: JOB_IMAGE,
  };
  const container = {
    name: "helm-controller",
    image: IMAGE,
    command: ["helm-controller"],
    env: Object.entries(env).map(([name, value]) => ({ name, value })),
    envFrom: [{ secretRef: { name: NAME } }],
  };
  const pod = {
    serviceAccountName: NAME,
    hostNetwork: true,
    priorityClassName: "system-cluster-critical",
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{ matchExpressions: [{ key: SERVER_LABEL, operator: "Exists" }] }],
        },
      },
    },
    tolerations: [...unready, ...settings.controlPlane!.taints].map(tolerationOf),
    containers: [container],
  };
  return documents(
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    { apiVersion: "v1", kind: "Secret", metadata, data: Object.fromEntries(ofProxy) as object },
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name: NAME },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", ...metadata }],
    },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels, annotations }, spec: pod } },
    },
  );
}
