import { yaml } from "../../cloudinit/yaml";
import type { FluxSettings } from "../settings/addons";
import { digest } from "../settings/digest";
import { OUR_RELEASES } from "../settings/our-releases";
import { proxyEnvironment, proxyOf } from "../settings/proxy-environment";
import type { Settings } from "../settings/schema";
import { type Addon, clusterDomain, documentOf, KEEP, type KubeObject, secretObject } from "./addon";
import { fromPinned } from "./release";

/** The name that `flux bootstrap` gives its namespace, source and login, and that repositories refer to. */
const NAME = "flux-system";
const metadata = { namespace: NAME, name: NAME };

const HOLD_DATA = ["Namespace", "PersistentVolumeClaim", "PersistentVolume"];
const NEVER_PRUNED = { "kustomize.toolkit.fluxcd.io/prune": "disabled" };

/**
 * Removing Flux must not remove what it deployed. So the Kustomization orphans its objects, and the namespace and
 * the CRDs stay: deleting those would delete the repository's HelmReleases, and uninstall each.
 */
export function flux(settings: Settings): Addon {
  const { url, branch, path, chart, secret } = settings.flux!;
  const { trustedCas = [] } = settings.guest;
  const hasOwnCas = url.startsWith("https:") && trustedCas.length > 0;
  const access = { ...(secret && login(secret)), ...(hasOwnCas && { "ca.crt": trustedCas.join("") }) };
  const hasAccess = secret !== undefined || hasOwnCas;
  const proxy = proxyParts(settings);
  const values = {
    clusterDomain: clusterDomain(settings),
    crds: { annotations: { "helm.sh/resource-policy": "keep" } },
    imageAutomationController: { create: false },
    imageReflectionController: { create: false },
  };
  const needs = [{ apiVersion: "v1", kind: "Namespace", metadata: { name: NAME, annotations: KEEP } }, ...proxy.needs];
  const release = { name: OUR_RELEASES.flux, namespace: NAME, ...fromPinned(chart, proxy.values), values, needs };
  const objects: KubeObject[] = [
    ...(hasAccess ? [secretObject(NAME, NAME, access)] : []),
    {
      apiVersion: "source.toolkit.fluxcd.io/v1",
      kind: "GitRepository",
      metadata,
      spec: { url, ref: { branch }, interval: "1m", secretRef: hasAccess ? { name: NAME } : undefined },
    },
    {
      apiVersion: "kustomize.toolkit.fluxcd.io/v1",
      kind: "Kustomization",
      metadata,
      spec: {
        sourceRef: { kind: "GitRepository", name: NAME },
        path,
        interval: "10m",
        retryInterval: "1m",
        prune: true,
        deletionPolicy: "Orphan",
        patches: HOLD_DATA.map((kind) => {
          const patch = { apiVersion: "v1", kind, metadata: { name: "any", annotations: NEVER_PRUNED } };
          return { target: { version: "v1", kind }, patch: yaml(patch) };
        }),
      },
    },
  ];
  const fetched = {
    namespace: NAME,
    object: `GitRepository.source.toolkit.fluxcd.io/${NAME}`,
    condition: "condition=Ready",
    likelyCause: "flux.url, flux.branch or flux.secret is wrong",
  };
  const step = { name: "apply_flux", library: "flux" };
  return { release, documents: objects.map(documentOf), proofs: [fetched], step };
}

function login({
  username,
  password,
  privateKey,
  knownHosts,
}: NonNullable<FluxSettings["secret"]>): Record<string, string> {
  return privateKey ? { identity: privateKey, known_hosts: knownHosts! } : { username, password: password! };
}

/** For the two controllers that call out. The digest has them restart for another proxy. */
function proxyParts(settings: Settings): { values: object; needs: KubeObject[] } {
  const proxy = proxyOf(settings);
  if (!proxy) return { values: {}, needs: [] };
  // The controllers call each other by names that end in a dot.
  const noProxy = `${proxy.noProxy},.${clusterDomain(settings) ?? "cluster.local"}.`;
  const entries = proxyEnvironment({ ...proxy, noProxy });
  const secret = secretObject(NAME, "kubestead-proxy", entries);
  const extraEnv = [
    ...Object.keys(entries).map((key) => ({
      name: key,
      valueFrom: { secretKeyRef: { name: secret.metadata.name, key } },
    })),
    { name: "KUBESTEAD_PROXY", value: digest(entries) },
  ];
  return { values: { sourceController: { extraEnv }, notificationController: { extraEnv } }, needs: [secret] };
}
