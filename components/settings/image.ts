import { posix } from "node:path";
import { z } from "zod";
import { digest } from "./digest";
import { line, refuse, webAddress } from "./fields";

const ALGORITHM_BY_LENGTH: Record<number, string> = { 64: "sha256", 128: "sha512" };

/** Takes `sha256:…`, bare digits, or a line of a checksum file in GNU's or BSD's form. */
export const checksum = line((text) => {
  const [, named, sum = ""] =
    /^(?:(sha|md5)[-\d]*(?: ?\(.*\))?\s*[:= -]\s*)?([0-9a-f]+)(\s.*)?$/.exec(text.toLowerCase()) ?? [];
  const algorithm = ALGORITHM_BY_LENGTH[sum.length];
  const isAsNamed = !named || text.toLowerCase().replace("sha-", "sha").startsWith(String(algorithm));
  return algorithm && isAsNamed
    ? { algorithm, digest: sum }
    : refuse("give a SHA-256 or SHA-512 sum: 64 or 128 hex digits");
});

export const image = z.strictObject({
  url: webAddress.optional().describe("A Debian or Ubuntu cloud image to download."),
  checksum: checksum.optional().describe("Its SHA-256 or SHA-512 sum."),
  file: line().optional().describe("A cloud image on the machine that runs Pulumi."),
  template: line().optional().describe("The name or id of an existing Proxmox template to clone."),
});

export type ImageSettings = z.output<typeof image>;

/** Differs whenever the settings do. It leaves out the address's login and query, which may be secret. */
export function imageLabel(settings: ImageSettings): string {
  const { url, file, template = "" } = settings;
  return `${posix.basename(url ? new URL(url).pathname : (file ?? template))}@${digest(settings).slice(0, 6)}`;
}
