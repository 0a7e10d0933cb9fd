import * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "../pulumi/dynamic-resource";
import { stopOnErrors } from "../pulumi/report";
import { isDownload } from "../settings/addons";
import type { Settings } from "../settings/schema";
import { download } from "./download-provider";
import { userManifests } from "./manifest-files";

/** The settings, with the text of each address under `manifests` in its place. */
export function withDownloads(
  name: string,
  { manifests }: Settings,
  resolvedSettings: pulumi.Output<Settings>,
  parent: pulumi.Resource,
): pulumi.Output<Settings> {
  if (!manifests.some(isDownload)) return resolvedSettings;
  const texts = manifests.map((item, index) => {
    if (!isDownload(item)) return "";
    const inputs = { ...item, url: pulumi.secret(item.url), path: `manifests[${index}]`, text: "" };
    const opts = { parent, additionalSecretOutputs: ["url", "text"] };
    const resource = new DynamicResource(
      "Download",
      download,
      `${name}-${item.checksum.digest.slice(0, 12)}`,
      inputs,
      opts,
    );
    return (resource as unknown as { text: pulumi.Output<string> }).text;
  });
  return pulumi.all([resolvedSettings, pulumi.all(texts)]).apply(([settings, known]) => {
    // With a line break, no text is taken for a path.
    const items = settings.manifests.map((item, index) => (isDownload(item) ? `${known[index]}\n` : item));
    stopOnErrors(userManifests({ ...settings, manifests: items }).problems, "These manifests need mending:");
    return { ...settings, manifests: items };
  });
}
