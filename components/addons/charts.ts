// The user's own charts, with their archives and values files read from this machine.
import { yaml } from "../../cloudinit/yaml";
import { type ChartSettings, isArchive } from "../settings/charts";
import { KNOWN_LATER, refuse } from "../settings/fields";
import { encodingFault, orRefusal, readBytes, readText } from "../settings/local-files";
import { OUR_RELEASES } from "../settings/our-releases";
import type { Problem } from "../settings/problems";
import type { Settings } from "../settings/schema";
import { type Addon, type KubeObject, type Release, secretObject } from "./addon";
import { encryptionFault, type YamlReader } from "./yaml-reader";

/** Each goes into one object, in base64, and Kubernetes takes 1 MiB. */
const LARGEST_ARCHIVE_KIB = 700;
const LARGEST_VALUES_KIB = 256;

export function userChart(name: string, settings: ChartSettings): Addon {
  const { namespace = name, valuesFile = [], values, login, bootstrap: isBootstrap } = settings;
  const valueFiles = {
    "file.yaml": "",
    ...Object.fromEntries(valuesFile.map((file, index) => [`file${index || ""}.yaml`, readText(file)])),
    "values.yaml": typeof values === "string" ? values : yaml(values),
  };
  const source = sourceOf(settings);
  const secret = login && loginSecret(`kubestead-${name}-login`, login, source);
  const reference = secret && { [source.repo ? "authSecret" : "dockerRegistrySecret"]: { name: secret.metadata.name } };
  const needs = secret ? [secret] : [];
  const release = {
    name,
    namespace,
    source: { ...source, ...reference, ...(settings.plainHTTP && { plainHTTP: true }) },
    values: {},
    valueFiles,
    needs,
    isBootstrap,
  };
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
  const host = String(chart).split("/")[2] ?? "";
  // Helm looks Docker Hub up under the address that `docker login` has always filed it under.
  const names = /^((registry-1|index)\.)?docker\.io$/.test(host) ? [host, "https://index.docker.io/v1/"] : [host];
  const config = JSON.stringify({ auths: Object.fromEntries(names.map((it) => [it, { auth }])) });
  return {
    ...secretObject("kube-system", name, { ".dockerconfigjson": config }),
    type: "kubernetes.io/dockerconfigjson",
  };
}

export function* chartFileRules(settings: Settings, reader: YamlReader): Iterable<Problem> {
  function* judge(path: string, read: () => string, file?: string): Iterable<Problem> {
    const text = reader.isExhausted ? undefined : orRefusal(() => checkedValues(read(), reader));
    if (text instanceof Error) yield { path, fix: file ? `${file}: ${text.message}` : text.message };
    else if (file && text?.trim() === "")
      yield { path, warning: true, fix: `${file} is empty, so the chart's defaults count` };
  }
  const inline = (path: string, values: string | object): Iterable<Problem> =>
    values === KNOWN_LATER ? [] : judge(path, () => (typeof values === "string" ? values : JSON.stringify(values)));

  for (const [name, { chart, valuesFile = [], values }] of Object.entries(settings.charts)) {
    const fix = isArchive(chart) && archiveFault(chart);
    if (fix) yield { path: `charts.${name}.chart`, fix };
    let roomKib = LARGEST_VALUES_KIB;
    const read = (file: string): string => {
      const text = readText(file, LARGEST_VALUES_KIB);
      roomKib -= Buffer.byteLength(text) / 1024;
      return roomKib >= 0 ? text : refuse(`the limit for a chart's values files together is ${LARGEST_VALUES_KIB} KiB`);
    };
    for (const file of valuesFile) yield* judge(`charts.${name}.valuesFile`, () => read(file), file);
    yield* inline(`charts.${name}.values`, values);
  }
  for (const section of Object.keys(OUR_RELEASES) as (keyof typeof OUR_RELEASES)[])
    if (settings[section]) yield* inline(`${section}.chart.values`, settings[section].chart.values);
}

function archiveFault(path: string): string | undefined {
  const bytes = orRefusal(() => readBytes(path, LARGEST_ARCHIVE_KIB));
  if (bytes instanceof Error) return `${path}: ${bytes.message}`;
  return bytes.toString("hex", 0, 2) === "1f8b" ? undefined : `${path} is no archive; make one with \`helm package\``;
}

function checkedValues(text: string, reader: YamlReader): string {
  const fault = encodingFault(text) ?? encryptionFault(text);
  if (fault) refuse(fault);
  const isMap = (document: unknown): boolean => typeof document === "object" && !Array.isArray(document);
  return reader.documentsIn(text).every(isMap)
    ? text
    : refuse("give a map of values; the path of a file goes under valuesFile");
}
