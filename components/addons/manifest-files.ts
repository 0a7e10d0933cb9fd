import { readFileSync } from "node:fs";
import type { Problem } from "../settings/problems";
import type { Settings } from "../settings/schema";
import { readManifests, referenceTo } from "./manifests";

/** The user's manifests, with the files among them read from this machine. */
export function userManifests({ manifests }: Settings): ReturnType<typeof readManifests> {
  return readManifests(manifests, (path) => {
    try {
      return readFileSync(path, "utf8");
    } catch {
      return undefined;
    }
  });
}

/** The objects that kubestead applies itself, as `referenceTo` names them. */
const OURS = {
  controlPlane: /^kube-system ConfigMap\/kubestead(-(autoscaler|flux|manifests|load-balancer|volumes|chart-.+))?$/,
  loadBalancer: /Namespace\/metallb-system$|^metallb-system (IPAddressPool|L2Advertisement)\S+\/kubestead$/,
  volumes: /Namespace\/csi-proxmox$/,
  autoscaler: /Namespace\/kproximate$|^kube-system (HelmChart\S+\/kproximate|Secret\/kubestead-kproximate-values)$/,
  flux: /Namespace\/flux-system$|^kube-system (HelmChart\S+\/flux|Secret\/kubestead-flux-values)$|^flux-system (Secret|(GitRepository|Kustomization)\S+)\/flux-system$/,
};

export function* manifestRules(settings: Settings): Iterable<Problem> {
  const { documents, problems } = userManifests(settings);
  yield* problems;
  const references = documents.flatMap(({ objects }) => objects.map(referenceTo));
  for (const [section, pattern] of Object.entries(OURS)) {
    if (!settings[section as keyof typeof OURS]) continue;
    for (const reference of references.filter((each) => pattern.test(each))) {
      const fix = `kubestead applies ${reference.replace(/^\S+ /, "")} for ${section} too, and taking it off this list deletes it; rename yours, or annotate it kubestead.io/keep: "true" first`;
      yield { path: "manifests", warning: true, fix };
    }
  }
}
