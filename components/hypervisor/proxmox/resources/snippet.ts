import * as proxmoxve from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../../pulumi/after";
import { PlainError } from "../../../pulumi/plain-error";
import type { Datacenter } from "./datacenter";
import type { Files } from "./files";

const MAX_SNIPPET_BYTES = 1024 * 1024;
export const PLACEHOLDER = "#cloud-config\n{}\n";

export interface Snippet {
  host: pulumi.Input<string>;
  fileName: pulumi.Input<string>;
  content: pulumi.Input<string>;
}

/** VMs take this literal id. Given the resource's own, they would be replaced along with the file. */
export function snippetId({ proxmox }: Datacenter, fileName: pulumi.Input<string>): pulumi.Output<string> {
  return pulumi.interpolate`${proxmox.snippetDatastore}:snippets/${fileName}`;
}

export function uploadSnippet(
  name: string,
  { datacenter, files }: { datacenter: Datacenter; files: Files },
  snippet: Snippet,
  opts: pulumi.CustomResourceOptions,
): Prerequisites {
  const data = pulumi.secret(snippet.content).apply((content) => {
    if (Buffer.byteLength(content) <= MAX_SNIPPET_BYTES) return content;
    throw new PlainError("guest: the cloud-init snippet passes Proxmox's limit of 1 MiB; shorten files and commands");
  });
  const args = {
    nodeName: snippet.host,
    datastoreId: datacenter.proxmox.snippetDatastore,
    contentType: "snippets",
    fileMode: "0600",
    // Unlike the default, this mode makes the folder on a fresh host, and never quotes the content in an error.
    uploadMode: "sftp",
    sourceRaw: { fileName: snippet.fileName, data },
  };
  return files.declare(
    name,
    { host: snippet.host, id: snippetId(datacenter, snippet.fileName) },
    (fullName, common) => new proxmoxve.FileLegacy(fullName, args, pulumi.mergeOptions(common, opts)),
  );
}

/**
 * A snippet that keeps its name through edits. A placeholder lets the template be made before the content is known.
 * The content is only ever written over it.
 */
export function lastingSnippet(
  name: string,
  factory: { datacenter: Datacenter; files: Files },
  snippet: Snippet,
  { parent, prerequisites }: { parent: pulumi.Resource; prerequisites: Prerequisites },
): { file: Prerequisites; content: Prerequisites } {
  const file = uploadSnippet(`${name}-file`, factory, { ...snippet, content: PLACEHOLDER }, { parent });
  const opts = { parent, dependsOn: after(file, prerequisites), retainOnDelete: true };
  return { file, content: uploadSnippet(name, factory, snippet, opts) };
}
