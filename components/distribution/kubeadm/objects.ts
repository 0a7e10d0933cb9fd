import type { Settings } from "../../settings/schema";
import type { ServerCredentials } from "../contract";
import { documents, NODES_GROUP, podNetwork, ROUTES, SERVERS_GROUP } from "./config";
import { bootstrapToken } from "./tokens";

/** What kubestead adds to the cluster that kubeadm makes. */
export function clusterObjects(settings: Settings, { agentSecret }: ServerCredentials): string {
  const [id, secret] = bootstrapToken(agentSecret).split(".");
  const workersToken = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { namespace: "kube-system", name: `bootstrap-token-${id}`, labels: { "kubestead.io/token": id } },
    type: "bootstrap.kubernetes.io/token",
    stringData: {
      description: "kubestead's nodeToken. It never expires, so that a clone of the template can always join.",
      "token-id": id,
      "token-secret": secret,
      "usage-bootstrap-authentication": "true",
      "usage-bootstrap-signing": "true",
      "auth-extra-groups": NODES_GROUP,
    },
  };
  // kubeadm would let a worker's token read the encrypted CA keys too.
  const serversOnly = binding("Role", "kubeadm:kubeadm-certs", SERVERS_GROUP);
  return documents(workersToken, serversOnly, ...(podNetwork(settings) === ROUTES ? routesObjects(settings) : []));
}

function routesObjects({ kubernetes }: Settings): object[] {
  const name = "kubestead-routes";
  const role = (kind: RoleKind, rule: object): object[] => [
    { ...rbac(kind, name), rules: [{ apiGroups: [""], ...rule }] },
    binding(kind, name, "system:nodes"),
  ];
  const metadata = { namespace: "kube-system", name };
  return [
    { apiVersion: "v1", kind: "ConfigMap", metadata, data: { podCidr: kubernetes.podCidr } },
    ...role("Role", { resources: ["configmaps"], resourceNames: [name], verbs: ["get"] }),
    ...role("ClusterRole", { resources: ["nodes"], verbs: ["list", "watch"] }),
  ];
}

type RoleKind = "Role" | "ClusterRole";
const RBAC = "rbac.authorization.k8s.io";

function rbac(kind: RoleKind | `${RoleKind}Binding`, name: string): object {
  const namespace = kind.startsWith("Cluster") ? undefined : "kube-system";
  return { apiVersion: `${RBAC}/v1`, kind, metadata: { namespace, name } };
}

function binding(kind: RoleKind, name: string, group: string): object {
  return {
    ...rbac(`${kind}Binding`, name),
    roleRef: { apiGroup: RBAC, kind, name },
    subjects: [{ apiGroup: RBAC, kind: "Group", name: group }],
  };
}
