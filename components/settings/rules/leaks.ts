// Settings that hand a secret to those who should not have it. A stack that had them before this check is only warned.
import type { Allowances } from "../allowances";
import type { Problem } from "../problems";
import { proxySecrets } from "../proxy-environment";
import type { Settings } from "../schema";

export function* leakRules(settings: Settings, { serverTokenInJoin, viewers }: Allowances): Iterable<Problem> {
  const { join } = settings.kubernetes;
  if (join && /^K10[0-9a-f]+::server:/.test(join.token)) {
    const fix =
      "that is the server token, with which any worker could take the cluster over; give the `nodeToken` of its stack, " +
      "or what `k3s token create --ttl 0` prints on one of its servers";
    yield { path: "kubernetes.join.token", warning: serverTokenInJoin, fix };
  }
  for (const group of proxySecrets(settings).length > 0 ? clusterViewers(settings) : []) {
    const fix =
      "view on the whole cluster reads the proxy's password in the pods of Helm's jobs; name its namespaces, as in " +
      "{role: view, namespaces: [shop]}";
    yield { path: `kubernetes.oidc.roles.${group}`, warning: viewers.includes(group), fix };
  }
}

/** The groups that may read pods everywhere, and no Secret. */
export function clusterViewers({ kubernetes: { oidc } }: Settings): string[] {
  return Object.entries(oidc?.roles ?? {}).flatMap(([group, grants]) =>
    grants.some(({ role, namespaces }) => role === "view" && !namespaces) ? group : [],
  );
}
