import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { globSync, isDynamicPattern } from "tinyglobby";
import { isDownload } from "../settings/addons";
import { KNOWN_LATER } from "../settings/fields";
import { orRefusal, readText, withHome } from "../settings/local-files";
import type { Problem } from "../settings/problems";
import type { Settings } from "../settings/schema";
import { yaml } from "./addon";
import { readManifests, referenceTo, type Source } from "./manifests";

const LARGEST_FILE_KIB = 64 * 1024;
const MAY_BE_PATH = /^(?!.*: |[{#]|---)[^\n]+$/;
const FILE_NAME = /\.(ya?ml|json)$/i;

/** The user's manifests, with the files among them read from this machine. What is not known yet is left out. */
export function userManifests({ manifests }: Settings): ReturnType<typeof readManifests> {
  const sources = manifests.flatMap((item, index): Source[] => {
    const path = `manifests[${index}]`;
    if (isDownload(item) || JSON.stringify(item).includes(JSON.stringify(KNOWN_LATER))) return [];
    if (typeof item !== "string") return [{ path, text: yaml(item) }];
    const files = filesOf(item);
    if (files?.length === 0) return [{ path, file: item, text: new Error("there is no .yaml, .yml or .json file") }];
    return (
      files?.map((file) => ({ path, file, text: orRefusal(() => readText(file, LARGEST_FILE_KIB)) })) ?? [
        { path, text: item },
      ]
    );
  });
  return readManifests(sources);
}

/** For a file, a folder with all below it, or a glob. Nothing for YAML text. */
function filesOf(item: string): string[] | undefined {
  if (!MAY_BE_PATH.test(item)) return undefined;
  const path = withHome(item.trim());
  const found = (pattern: string, cwd?: string): string[] =>
    globSync(pattern, { cwd, expandDirectories: false })
      .filter((file) => FILE_NAME.test(file))
      .toSorted();
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (stats?.isDirectory()) return found("**/*", path).map((file) => join(path, file));
  if (!stats && /[/.]/.test(path) && isDynamicPattern(path)) return found(path);
  return stats || FILE_NAME.test(path) || path.endsWith("/") ? [path] : undefined;
}

/** The objects that kubestead applies itself, as `referenceTo` names them. */
const OURS = {
  controlPlane: /^kube-system ConfigMap\/kubestead(-(autoscaler|flux|manifests|load-balancer|volumes|oidc|chart-.+))?$/,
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
