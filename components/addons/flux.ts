import type { FluxSettings } from "../settings/addons";
import { OUR_RELEASES } from "../settings/rules/charts";
import { type Addon, documentOf, KEEP, type KubeObject, secretObject } from "./addon";
import { fromPinned } from "./release";

/** The name that `flux bootstrap` gives its namespace, source and login, and that repositories refer to. */
const NAME = "flux-system";
const metadata = { namespace: NAME, name: NAME };

/**
 * Removing Flux must not remove what it deployed. So the Kustomization orphans its objects, and the namespace and
 * the CRDs stay: deleting those would delete the repository's HelmReleases, and uninstall each.
 */
export function flux(settings: FluxSettings, clusterDomain?: string): Addon {
  const { url, branch, path, chart, secret } = settings;
  const values = {
    clusterDomain,
    crds: { annotations: { "helm.sh/resource-policy": "keep" } },
    imageAutomationController: { create: false },
    imageReflectionController: { create: false },
  };
  const needs = [{ apiVersion: "v1", kind: "Namespace", metadata: { name: NAME, annotations: KEEP } }];
  const release = { name: OUR_RELEASES.flux, namespace: NAME, ...fromPinned(chart), values, needs };
  const objects: KubeObject[] = [
    ...(secret ? [login(secret)] : []),
    {
      apiVersion: "source.toolkit.fluxcd.io/v1",
      kind: "GitRepository",
      metadata,
      spec: { url, ref: { branch }, interval: "1m", secretRef: secret && { name: NAME } },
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
      },
    },
  ];
  const fetched = {
    namespace: NAME,
    object: `GitRepository.source.toolkit.fluxcd.io/${NAME}`,
    condition: "condition=Ready",
    likelyCause: "flux.url, flux.branch or flux.secret is wrong",
  };
  return { release, documents: objects.map(documentOf), proofs: [fetched] };
}

function login({ username, password, privateKey, knownHosts }: NonNullable<FluxSettings["secret"]>): KubeObject {
  const entries: Record<string, string> = privateKey
    ? { identity: privateKey, known_hosts: knownHosts! }
    : { username, password: password! };
  return secretObject(NAME, NAME, entries);
}
