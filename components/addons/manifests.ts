import { load, type YAMLException } from "js-yaml";
import { DNS_LABEL } from "../settings/fields";
import { encodingFault } from "../settings/local-files";
import type { Problem } from "../settings/problems";
import type { Document, KubeObject } from "./addon";
import { hasTooManyAliases, TOO_MANY_ALIASES } from "./aliases";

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
  return `${metadata.namespace ?? "default"} ${kind}${group}/${metadata.name}`;
}

/** Cuts the user's manifests into documents. No problem quotes the text, which may be secret. */
export function readManifests(sources: Source[]): { documents: Document[]; problems: Problem[]; emptyFiles: string[] } {
  const [documents, problems, emptyFiles]: [Document[], Problem[], string[]] = [[], [], []];
  const seen = new Set<string>();
  for (const { path, file, text } of sources) {
    const complain = (fix: string, warning?: true): void =>
      void problems.push({ path, fix: file ? `${file}: ${fix}` : fix, ...(warning && { warning }) });
    const parts = text instanceof Error ? [text.message] : [...documentsIn(text)];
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
      for (const reference of part.objects.map(referenceTo)) {
        if (seen.has(reference)) complain(`${reference.replace(/^\S+ /, "")} is listed twice; keep one`);
        seen.add(reference);
      }
    }
  }
  return { documents, problems, emptyFiles };
}

/** Each document, or what is wrong with it. Like kubectl, it cuts at every line that opens with `---`. */
function* documentsIn(stream: string): Iterable<Document | string> {
  let firstLine = 1;
  for (const text of stream.split(/^---[ \t]*(?:#.*)?$/m)) {
    try {
      const parsed = load(text);
      const isTooLarge = hasTooManyAliases(parsed, text);
      const objects = isTooLarge ? [] : objectsIn(parsed);
      const fault = isTooLarge ? `cannot be read: ${TOO_MANY_ALIASES}` : objects.map(faultOf).find(Boolean);
      if (fault) yield `the document at line ${firstLine} ${fault}`;
      else if (objects.length > 0) yield { text, objects };
    } catch (error) {
      yield `line ${firstLine + ((error as YAMLException).mark?.line ?? 0)} is not valid YAML`;
    }
    firstLine += text.split("\n").length - 1;
  }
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
  return fits(metadata?.namespace ?? "default", DNS_LABEL) ? undefined : "has a namespace that Kubernetes would refuse";
}
