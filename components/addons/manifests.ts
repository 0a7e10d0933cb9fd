import { isMap, parseDocument, type YAMLSeq } from "yaml";
import { DNS_LABEL, refuse } from "../settings/fields";
import { encodingFault, orRefusal } from "../settings/local-files";
import type { Problem } from "../settings/problems";
import type { Document, KubeObject } from "./addon";
import { encryptionFault, YamlReader } from "./yaml-reader";

/** A manifest's text, or why there is none. */
export interface Source {
  /** Of its setting. */
  path: string;
  file?: string;
  text: string | Error;
}

/** How the cluster's inventory lists an object: its namespace, and its name as kubectl takes it. */
export function referenceTo({ apiVersion, kind, metadata }: KubeObject): string {
  const group = apiVersion.includes("/") ? `.${apiVersion.split("/")[0]}` : "";
  return `${metadata.namespace || "default"} ${kind}${group}/${metadata.name}`;
}

/** Cuts the user's manifests into documents. No problem quotes the text, which may be secret. */
export function readManifests(
  sources: Source[],
  reader = new YamlReader(),
): { documents: Document[]; problems: Problem[]; emptyFiles: string[] } {
  const [documents, problems, emptyFiles]: [Document[], Problem[], string[]] = [[], [], []];
  const seen = new Set<string>();
  for (const { path, file, text } of sources) {
    if (reader.isExhausted) break;
    const complain = (fix: string, warning?: true): void =>
      void problems.push({ path, fix: file ? `${file}: ${fix}` : fix, ...(warning && { warning }) });
    const parts = text instanceof Error ? [text.message] : [...documentsIn(text, reader)];
    const encoding = typeof text === "string" && encodingFault(text);
    if (encoding) complain(encoding, true);
    if (file && parts.length === 0) {
      emptyFiles.push(file);
      complain("it holds no objects", true);
    }

    for (const part of parts) {
      if (typeof part === "string") {
        complain(part);
        continue;
      }
      documents.push(part);
      const repeated = part.objects.map(referenceTo).filter((reference) => seen.has(reference) || !seen.add(reference));
      for (const reference of new Set(repeated))
        complain(`${reference.replace(/^\S+ /, "")} is listed twice; keep one`);
    }
  }
  return { documents, problems, emptyFiles };
}

/** Each document, or what is wrong with it. Like kubectl, it cuts at every line that opens with `---`. */
function* documentsIn(stream: string, reader: YamlReader): Iterable<Document | string> {
  let firstLine = 1;
  for (const text of stream.split(/^---[ \t]*(?:#.*)?$/m)) {
    const document = reader.isExhausted ? undefined : orRefusal(() => documentOf(text, firstLine, reader));
    if (document) yield document instanceof Error ? document.message : document;
    firstLine += text.split("\n").length - 1;
  }
}

function documentOf(text: string, firstLine: number, reader: YamlReader): Document | undefined {
  const parsed = reader.documentsIn(text, firstLine);
  const objects = parsed.flatMap(objectsIn);
  const where = `the document at line ${firstLine}`;
  // That kind is for an operator which holds the key.
  if (encryptionFault(text) && objects[0]?.kind !== "SopsSecret") refuse(`${where}: ${encryptionFault(text)}`);
  const fault =
    parsed.length > 1 ? "is followed by another; put --- on a line of its own" : objects.map(faultOf).find(Boolean);
  if (fault) refuse(`${where} ${fault}`);
  const isExport = objects.some(({ metadata }) => OF_ITS_CLUSTER.some((field) => field in metadata));
  const isJson = text.trimStart().startsWith("{") && text.includes("\\");
  return objects.length > 0 ? { text: isExport || isJson ? rewritten(text) : text, objects } : undefined;
}

/** A server-side apply takes these for conditions, which no other cluster meets. */
const OF_ITS_CLUSTER = ["uid", "resourceVersion", "managedFields"];

/** Without those, and without JSON's escapes, which kubectl does not read in a stream. No value is read, so none changes. */
function rewritten(text: string): string {
  const document = parseDocument(text, { schema: "failsafe", uniqueKeys: false });
  const objects = (document.get("items") as YAMLSeq | undefined)?.items ?? [document.contents];
  for (const object of objects.filter(isMap)) {
    const metadata = object.get("metadata");
    if (isMap(metadata)) for (const field of OF_ITS_CLUSTER) metadata.delete(field);
  }
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}

function objectsIn(parsed: unknown): KubeObject[] {
  if (parsed === undefined || parsed === null) return [];
  const { items } = parsed as { items?: unknown };
  return Array.isArray(items) ? items.flatMap(objectsIn) : [parsed as KubeObject];
}

function faultOf({ apiVersion, kind, metadata }: Partial<KubeObject>): string | undefined {
  const fits = (value: unknown, pattern: RegExp): boolean => typeof value === "string" && pattern.test(value);
  if (String(apiVersion).startsWith("kustomize.config"))
    return "is for Kustomize; list its files, or leave that to flux";
  if (!fits(apiVersion, /^([a-z0-9.-]+\/)?v\w+$/) || !fits(kind, /^[A-Z]\w*$/)) {
    return "has no apiVersion and kind; give Kubernetes objects, or the path of a .yaml file";
  }
  if (!fits(metadata?.name, /^[^\s/]+$/)) return "needs a metadata.name, with no space or slash";
  return fits(metadata?.namespace || "default", DNS_LABEL) ? undefined : "has a namespace that Kubernetes would refuse";
}
