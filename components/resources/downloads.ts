import * as pulumi from "@pulumi/pulumi";
import { manifestRules } from "../addons/manifest-files";
import { download } from "../providers/download";
import { DynamicResource } from "../pulumi/dynamic-resource";
import { stopOnErrors } from "../pulumi/report";
import { type Download, isDownload } from "../settings/addons";
import type { Settings } from "../settings/schema";

/** The settings, with the text of each address under `manifests` in its place. */
export function withDownloads(
  name: string,
  { manifests }: Settings,
  resolvedSettings: pulumi.Output<Settings>,
  parent: pulumi.Resource,
): pulumi.Output<Settings> {
  if (!manifests.some(isDownload)) return resolvedSettings;
  const byChecksum = new Map<string, pulumi.Output<string>>();
  const texts = manifests.map((item, index) => {
    if (!isDownload(item)) return "";
    const id = item.checksum.digest.slice(0, 12);
    if (!byChecksum.has(id)) byChecksum.set(id, textAt(`${name}-${id}`, item, `manifests[${index}]`, parent));
    return byChecksum.get(id)!;
  });
  return pulumi.all([resolvedSettings, pulumi.all(texts)]).apply(([settings, known]) => {
    // With a line break, no text is taken for a path.
    const items = settings.manifests.map((item, index) => (isDownload(item) ? `${known[index]}\n` : item));
    stopOnErrors([...manifestRules({ ...settings, manifests: items })], "These manifests need mending:");
    return { ...settings, manifests: items };
  });
}

function textAt(
  name: string,
  { url, checksum }: Download,
  path: string,
  parent: pulumi.Resource,
): pulumi.Output<string> {
  const inputs = { url: pulumi.secret(url), checksum, path, text: pulumi.secret("") };
  const resource = new DynamicResource(download, name, inputs, {
    parent,
    additionalSecretOutputs: ["url", "text"],
  });
  return (resource as unknown as { text: pulumi.Output<string> }).text;
}
