// The user's own charts, with their archives and values files read from this machine.
import { loadAll, type YAMLException } from "js-yaml";
import { type ChartSettings, isArchive } from "../settings/charts";
import { KNOWN_LATER } from "../settings/fields";
import { encodingFault, orRefusal, readBytes, readText } from "../settings/local-files";
import type { Problem } from "../settings/problems";
import type { Settings } from "../settings/schema";
import { type Addon, type KubeObject, type Release, secretObject, yaml } from "./addon";
import { hasTooManyAliases, TOO_MANY_ALIASES } from "./aliases";

/** Each goes into one object, in base64, and Kubernetes takes 1 MiB. */
const LARGEST_ARCHIVE_KIB = 700;
const LARGEST_VALUES_KIB = 256;

export function userChart(name: string, settings: ChartSettings): Addon {
  const { namespace = name, valuesFile, values, login, bootstrap: isBootstrap } = settings;
  const valueFiles = {
    "file.yaml": valuesFile ? readText(valuesFile) : "",
    "values.yaml": typeof values === "string" ? values : yaml(values),
  };
  const source = sourceOf(settings);
  const secret = login && loginSecret(`kubestead-${name}-login`, login, source);
  const reference = secret && { [source.repo ? "authSecret" : "dockerRegistrySecret"]: { name: secret.metadata.name } };
  const needs = secret ? [secret] : [];
  const release = { name, namespace, source: { ...source, ...reference }, values: {}, valueFiles, needs, isBootstrap };
  return { release, documents: [], proofs: [] };
}

function sourceOf({ repo, chart, version }: ChartSettings): Release["source"] {
  if (isArchive(chart)) return { chartContent: readBytes(chart).toString("base64") };
  if (!repo) return { chart, version };
  // What comes before a slash is somebody's own name for the repository, as in bitnami/nginx.
  return repo.startsWith("oci://")
    ? { chart: `${repo}/${chart}`, version }
    : { repo, chart: chart.split("/").at(-1), version };
}

function loginSecret(
  name: string,
  login: NonNullable<ChartSettings["login"]>,
  { repo, chart }: Release["source"],
): KubeObject {
  if (repo) return { ...secretObject("kube-system", name, login), type: "kubernetes.io/basic-auth" };
  const auth = Buffer.from(`${login.username}:${login.password}`).toString("base64");
  const config = JSON.stringify({ auths: { [String(chart).split("/")[2] ?? ""]: { auth } } });
  return {
    ...secretObject("kube-system", name, { ".dockerconfigjson": config }),
    type: "kubernetes.io/dockerconfigjson",
  };
}

export function* chartFileRules({ charts }: Settings): Iterable<Problem> {
  for (const [name, { chart, valuesFile, values }] of Object.entries(charts)) {
    const text = valuesFile && orRefusal(() => readText(valuesFile, LARGEST_VALUES_KIB));
    const faults = {
      chart: isArchive(chart) && archiveFault(chart),
      valuesFile: text instanceof Error ? `${valuesFile}: ${text.message}` : text && valuesFault(text),
      values: typeof values === "string" && values !== KNOWN_LATER && valuesFault(values),
    };
    for (const [key, fix] of Object.entries(faults)) if (fix) yield { path: `charts.${name}.${key}`, fix };
    if (typeof text === "string" && text.trim() === "")
      yield {
        path: `charts.${name}.valuesFile`,
        warning: true,
        fix: `${valuesFile} is empty, so the chart's defaults count`,
      };
  }
}

function archiveFault(path: string): string | undefined {
  const bytes = orRefusal(() => readBytes(path, LARGEST_ARCHIVE_KIB));
  if (bytes instanceof Error) return `${path}: ${bytes.message}`;
  return bytes.toString("hex", 0, 2) === "1f8b" ? undefined : `${path} is no archive; make one with \`helm package\``;
}

/** It never quotes the text, which may be secret. */
function valuesFault(text: string): string | undefined {
  if (encodingFault(text)) return encodingFault(text);
  try {
    const documents = loadAll(text, undefined, { json: true });
    if (hasTooManyAliases(documents, text)) return TOO_MANY_ALIASES;
    const isMap = (document: unknown): boolean => typeof document === "object" && !Array.isArray(document);
    return documents.every(isMap) ? undefined : "give a map of values; the path of a file goes under valuesFile";
  } catch (error) {
    return `line ${1 + ((error as YAMLException).mark?.line ?? 0)} is not valid YAML`;
  }
}
