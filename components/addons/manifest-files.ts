import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { globSync, isDynamicPattern } from "tinyglobby";
import { yaml } from "../../cloudinit/yaml";
import { isDownload } from "../settings/addons";
import { KNOWN_LATER } from "../settings/fields";
import { orRefusal, readText, withHome } from "../settings/local-files";
import { OUR_RELEASES } from "../settings/our-releases";
import type { Problem } from "../settings/problems";
import { storageClassOf } from "../settings/rules/volumes";
import type { Settings } from "../settings/schema";
import { KEEP, type KubeObject } from "./addon";
import { readManifests, referenceTo, type Source } from "./manifests";
import type { YamlReader } from "./yaml-reader";

const LARGEST_FILE_KIB = 64 * 1024;
const MAY_BE_PATH = /^(?!.*: |[{#]|---)[^\n]+$/;
const FILE_NAME = /\.(ya?ml|json)$/i;

/** The user's manifests, with the files among them read from this machine. What is not known yet is left out. */
export function userManifests({ manifests }: Settings, reader?: YamlReader): ReturnType<typeof readManifests> {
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
  return readManifests(sources, reader);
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

/** By setting: the objects that it makes, as `referenceTo` names them. */
function ownObjects(settings: Settings): [setting: string, references: RegExp][] {
  const release = (name: string): string =>
    `^kube-system (HelmChart\\S+/${name}|Secret/kubestead-${name}-(values|login))$`;
  const classes = settings.volumes?.datastores.map(storageClassOf).join("|");
  const ours = {
    loadBalancer: String.raw`Namespace/metallb-system$|^metallb-system (IPAddressPool|L2Advertisement)\S+/kubestead$`,
    volumes: String.raw`Namespace/csi-proxmox$|^csi-proxmox ConfigMap/proxmox-ca$|StorageClass\S+/(${classes})$`,
    autoscaler: "Namespace/kproximate$|^kproximate ConfigMap/proxmox-ca$",
    flux: String.raw`Namespace/flux-system$|^flux-system (Secret|(GitRepository|Kustomization)\S+)/flux-system$`,
  };
  const sections = (Object.keys(ours) as (keyof typeof ours)[]).filter((section) => settings[section]);
  return [
    [
      "controlPlane",
      /^kube-system ConfigMap\/kubestead-(autoscaler|flux|manifests|load-balancer|volumes|oidc|chart-.+)$/,
    ],
    ["kubernetes.oidc", /RoleBinding\S+\/kubestead-oidc:/],
    ...sections.map((it): [string, RegExp] => [it, new RegExp(`${ours[it]}|${release(OUR_RELEASES[it])}`)]),
    ...Object.keys(settings.charts).map((name): [string, RegExp] => [`charts.${name}`, new RegExp(release(name))]),
  ];
}

/** Two may share a namespace, if neither deletes it. */
function isShared({ kind, metadata }: KubeObject): boolean {
  return kind === "Namespace" && Object.entries(KEEP).every(([key, value]) => metadata.annotations?.[key] === value);
}

export function* manifestRules(settings: Settings, reader?: YamlReader): Iterable<Problem> {
  const { documents, problems } = userManifests(settings, reader);
  yield* problems;
  const references = documents.flatMap(({ objects }) => objects.filter((it) => !isShared(it)).map(referenceTo));
  for (const [setting, pattern] of ownObjects(settings)) {
    for (const reference of references.filter((each) => pattern.test(each))) {
      const remedy = reference.includes(" Namespace/")
        ? 'annotate yours kubestead.io/keep: "true"'
        : "keep one of the two; to hand a live one over, first run `kubectl annotate` on it with kubestead.io/keep=true";
      yield { path: "manifests", fix: `${reference.replace(/^\S+ /, "")} belongs to ${setting} too; ${remedy}` };
    }
  }
}
