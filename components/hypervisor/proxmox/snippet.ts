import * as proxmoxve from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../pulumi/after";
import { PlainError } from "../../pulumi/plain-error";
import type { Datacenter } from "./datacenter";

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
  datacenter: Datacenter,
  snippet: Snippet,
  opts: pulumi.CustomResourceOptions,
): pulumi.Resource {
  const data = pulumi.secret(snippet.content).apply((content) => {
    if (Buffer.byteLength(content) <= MAX_SNIPPET_BYTES) return content;
    throw new PlainError("guest: the cloud-init snippet passes Proxmox's limit of 1 MiB; shorten files and commands");
  });
  return new proxmoxve.FileLegacy(
    name,
    {
      nodeName: snippet.host,
      datastoreId: datacenter.proxmox.snippetDatastore,
      contentType: "snippets",
      fileMode: "0600",
      // Unlike the default, this mode makes the folder on a fresh host, and never quotes the content in an error.
      uploadMode: "sftp",
      sourceRaw: { fileName: snippet.fileName, data },
    },
    pulumi.mergeOptions(opts, { provider: datacenter.provider, dependsOn: [datacenter.ready] }),
  );
}

/**
 * A snippet that keeps its name through edits. Replacing a file resource deletes the file after the new upload,
 * so a placeholder that never changes owns the deletion, and the content is only ever written over it.
 */
export function lastingSnippet(
  name: string,
  datacenter: Datacenter,
  snippet: Snippet,
  { parent, prerequisites }: { parent: pulumi.Resource; prerequisites: Prerequisites },
): { file: pulumi.Resource; content: pulumi.Resource } {
  const file = uploadSnippet(`${name}-file`, datacenter, { ...snippet, content: PLACEHOLDER }, { parent });
  const content = uploadSnippet(name, datacenter, snippet, {
    parent,
    dependsOn: after(file, prerequisites),
    retainOnDelete: true,
  });
  return { file, content };
}
