import { load, type YAMLException } from "js-yaml";
import { DNS_LABEL, KNOWN_LATER } from "../settings/fields";
import type { Problem } from "../settings/problems";
import type { Settings } from "../settings/schema";
import { type Document, type KubeObject, yaml } from "./addon";

/** Gives a file's text, or nothing if it cannot be read. */
export type ReadFile = (path: string) => string | undefined;

const FILE_NAME = /^(?!.*: )[^\n]+\.(ya?ml|json)$/;

/** How the cluster's inventory lists an object: its namespace, and its name as kubectl takes it. */
export function referenceTo({ apiVersion, kind, metadata }: KubeObject): string {
  const group = apiVersion.includes("/") ? `.${apiVersion.split("/")[0]}` : "";
  return `${metadata.namespace ?? "default"} ${kind}${group}/${metadata.name}`;
}

/** Cuts the user's manifests into documents. No problem quotes the text, which may be secret. */
export function readManifests(
  manifests: Settings["manifests"],
  read: ReadFile,
): { documents: Document[]; problems: Problem[] } {
  const documents: Document[] = [];
  const problems: Problem[] = [];
  const seen = new Set<string>();
  for (const [index, item] of manifests.entries()) {
    if (JSON.stringify(item).includes(JSON.stringify(KNOWN_LATER))) continue;
    const file = typeof item === "string" && FILE_NAME.test(item) ? item : undefined;
    const complain = (fix: string): void =>
      void problems.push({ path: `manifests[${index}]`, fix: file ? `${file}: ${fix}` : fix });
    const text = file ? read(file) : typeof item === "string" ? item : yaml(item);
    if (text === undefined) complain("no such file; give a full path, or one from the project's folder");

    for (const part of documentsIn(text ?? "")) {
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
  return { documents, problems };
}

/** Each document, or what is wrong with it. Like kubectl, it cuts at every line that opens with `---`. */
function* documentsIn(stream: string): Iterable<Document | string> {
  let firstLine = 1;
  for (const text of stream.split(/^---[ \t]*(?:#.*)?$/m)) {
    try {
      const objects = objectsIn(load(text));
      const fault = objects.map(faultOf).find(Boolean);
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
  if (!fits(apiVersion, /^([a-z0-9.-]+\/)?v\w+$/) || !fits(kind, /^[A-Z]\w*$/)) {
    return "has no apiVersion and kind; give Kubernetes objects, or the path of a .yaml file";
  }
  if (!fits(metadata?.name, /^[^\s/]+$/)) return "needs a metadata.name, with no space or slash";
  return fits(metadata?.namespace ?? "default", DNS_LABEL) ? undefined : "has a namespace that Kubernetes would refuse";
}
