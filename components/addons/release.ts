// The one way to install a chart: a HelmChart for k3s's Helm controller, which release.sh applies and sees through.
import { loadAll } from "js-yaml";
import { yaml } from "../../cloudinit/yaml";
import type { PinnedChart } from "../settings/charts";
import { KEEP, type KubeObject, type Release, secretObject } from "./addon";

/** Helm merges our values, then the secret ones, then the user's. */
export function fromPinned(
  { address, version, values }: PinnedChart,
  secretValues = {},
): Pick<Release, "source" | "valueFiles"> {
  return {
    source: { chart: address, version },
    valueFiles: {
      "secrets.yaml": yaml(secretValues),
      "overrides.yaml": typeof values === "string" ? values : yaml(values),
    },
  };
}

export function valuesInFiles({ valueFiles }: Release): unknown[] {
  return Object.values(valueFiles).flatMap((text) => loadAll(text, undefined, { json: true }));
}

export function valuesSecretOf({ name, valueFiles }: Release): KubeObject {
  return secretObject("kube-system", `kubestead-${name}-values`, valueFiles);
}

/**
 * release.sh puts a new text for @ATTEMPT@ each time. That alone starts a job, so none sees new values with an old chart.
 * KEEP spares it from every route but the one that keeps its claims.
 */
export function helmChartOf(release: Release, addon: string, hasOwnCas: boolean): KubeObject {
  const { name, namespace, source, values, valueFiles, isBootstrap = false } = release;
  const hasValues = [values, ...valuesInFiles(release)].some((tree) => Object.keys(tree ?? {}).length > 0);
  return {
    apiVersion: "helm.cattle.io/v1",
    kind: "HelmChart",
    metadata: { namespace: "kube-system", name, annotations: { ...KEEP, "kubestead.io/addon": addon } },
    spec: {
      ...source,
      repoCAConfigMap: hasOwnCas ? { name: "kubestead-cas" } : undefined,
      targetNamespace: namespace,
      createNamespace: true,
      bootstrap: isBootstrap,
      // The default uninstalls a release that has failed.
      failurePolicy: "abort",
      valuesContent: `# @ATTEMPT@\n${hasValues ? yaml(values) : "{@NO_VALUES@}\n"}`,
      valuesSecrets: [
        { name: valuesSecretOf(release).metadata.name, keys: Object.keys(valueFiles), ignoreUpdates: true },
      ],
    },
  };
}
