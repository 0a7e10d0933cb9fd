import { OIDC_PREFIX, type OidcSettings } from "../settings/oidc";
import { type Addon, documentOf } from "./addon";

const RBAC = "rbac.authorization.k8s.io";

/** One binding for each role and namespace, since a binding's role cannot change. */
export function oidcRoles({ roles }: OidcSettings): Addon {
  const grants = Object.entries(roles).flatMap(([group, its]) =>
    its.flatMap(({ role, namespaces = [""] }) => namespaces.map((namespace) => ({ group, role, namespace }))),
  );
  const bindings = [...new Set(grants.map(({ role, namespace }) => `${role} ${namespace}`))].toSorted().map((key) => {
    const [role, namespace] = key.split(" ") as [string, string];
    const groups = grants.filter((it) => it.role === role && it.namespace === namespace).map(({ group }) => group);
    return {
      apiVersion: `${RBAC}/v1`,
      kind: namespace ? "RoleBinding" : "ClusterRoleBinding",
      metadata: { name: `kubestead-oidc:${role}`, namespace: namespace || undefined },
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: role },
      subjects: [...new Set(groups)].map((group) => ({
        apiGroup: RBAC,
        kind: "Group",
        name: `${OIDC_PREFIX}${group}`,
      })),
    };
  });
  const namespaces = [...new Set(grants.flatMap(({ namespace }) => namespace || []))];
  const step = { name: "apply_roles", library: "oidc", variables: { NAMESPACES: namespaces } };
  return { documents: bindings.map(documentOf), proofs: [], step: namespaces.length > 0 ? step : undefined };
}
