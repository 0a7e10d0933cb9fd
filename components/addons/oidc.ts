import { OIDC_PREFIX, type OidcSettings } from "../settings/oidc";
import { type Addon, documentOf } from "./addon";

const RBAC = "rbac.authorization.k8s.io";

/** One binding for each role, since a binding's role cannot change. */
export function oidcRoles({ roles }: OidcSettings): Addon {
  const bindings = [...new Set(Object.values(roles).flat())].toSorted().map((role) => ({
    apiVersion: `${RBAC}/v1`,
    kind: "ClusterRoleBinding",
    metadata: { name: `kubestead-oidc:${role}` },
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: role },
    subjects: Object.keys(roles)
      .filter((group) => roles[group]!.includes(role))
      .map((group) => ({ apiGroup: RBAC, kind: "Group", name: `${OIDC_PREFIX}${group}` })),
  }));
  return { documents: bindings.map(documentOf), proofs: [] };
}
