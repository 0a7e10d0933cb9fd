import { dump, load } from "js-yaml";
import { distributionOf } from "../distribution";
import type { Settings } from "../settings/schema";
import { stepScript } from "../shell/step";

/** A new `nonce` has it read again. */
export function kubeconfigScript(settings: Settings, firstServer: string, nonce: string): string {
  const libraries = [distributionOf(settings).scripts.admin, "node/admin"];
  return stepScript("print_kubeconfig", libraries, settings, { NODE: firstServer, NONCE: nonce });
}

interface Kubeconfig {
  clusters?: { cluster: object }[];
  users?: { user: object }[];
}

/** A server's own kubeconfig points at itself, under names that would clash in a merged file. */
export function kubeconfigFromOutside(onServer: string, name: string, server: string): string {
  const { clusters, users } = (load(onServer) ?? {}) as Kubeconfig;
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { ...clusters?.[0]?.cluster, server } }],
    users: [{ name, user: { ...users?.[0]?.user } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
  return dump(kubeconfig, { lineWidth: -1 });
}
