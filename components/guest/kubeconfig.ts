import { load } from "js-yaml";
import { yaml } from "../../cloudinit/yaml";
import { distributionOf } from "../distribution";
import { type OidcSettings, scopesOf } from "../settings/oidc";
import type { Settings } from "../settings/schema";
import { stepScript } from "../shell/step";

/** A new `nonce` has it read again. */
export function kubeconfigScript(settings: Settings, firstServer: string, nonce: string): string {
  const libraries = [distributionOf(settings).scripts.admin, "guest/admin"];
  return stepScript("print_kubeconfig", libraries, settings, { NODE: firstServer, NONCE: nonce });
}

interface Kubeconfig {
  clusters?: { cluster: object }[];
  users?: { user: object }[];
}

/** A server's own kubeconfig points at itself, under names that would clash in a merged file. */
export function kubeconfigFromOutside(onServer: string, name: string, server: string): string {
  const { clusters, users } = (load(onServer) ?? {}) as Kubeconfig;
  return kubeconfigOf(name, { ...clusters?.[0]?.cluster, server }, { ...users?.[0]?.user });
}

function kubeconfigOf(name: string, cluster: object, user: object): string {
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
  return yaml(kubeconfig);
}

/** For people who log in through the issuer, with the kubelogin plugin. It holds no secret but `clientSecret`. */
export function oidcKubeconfig(ofAdmin: string, clusterName: string, oidc: OidcSettings): string {
  const { clusters } = load(ofAdmin) as Kubeconfig;
  const args = [
    ...["oidc-login", "get-token", `--oidc-issuer-url=${oidc.issuer}`, `--oidc-client-id=${oidc.clientId}`],
    ...(oidc.clientSecret ? [`--oidc-client-secret=${oidc.clientSecret}`] : []),
    ...scopesOf(oidc).map((scope) => `--oidc-extra-scope=${scope}`),
    ...(oidc.ca?.length ? [`--certificate-authority-data=${btoa(oidc.ca.join(""))}`] : []),
  ];
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1",
    command: "kubectl",
    args,
    interactiveMode: "IfAvailable",
  };
  return kubeconfigOf(`${clusterName}-oidc`, clusters![0]!.cluster, { exec });
}
