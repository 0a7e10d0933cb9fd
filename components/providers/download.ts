import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { failures, type Provider } from "../pulumi/provider-values";
import type { Download } from "../settings/addons";

export interface DownloadedManifest extends Download {
  /** Of its setting. */
  path: string;
  /** `check` fills it in, so that a preview knows it too. */
  text: string;
}

const LARGEST_BYTES = 8 * 1024 ** 2;

/** curl follows this machine's proxy and CAs. The address goes by stdin, since it may hold a token. */
function fetchBytes(url: string): Promise<Buffer> {
  const flags = "--fail --silent --show-error --location --globoff --proto =https --max-time 120 --config -";
  return new Promise((resolve, reject) => {
    const curl = execFile(
      "curl",
      flags.split(" "),
      { encoding: "buffer", maxBuffer: LARGEST_BYTES },
      (error, bytes, report) => {
        if (!error) return resolve(bytes);
        reject(
          new Error(bytes.length >= LARGEST_BYTES ? "the limit is 8 MiB" : String(report).trim() || error.message),
        );
      },
    );
    curl.stdin!.on("error", () => {}).end(`url = "${url}"\n`);
  });
}

async function textOf({ url, checksum: { algorithm, digest } }: Download): Promise<string> {
  const bytes = await fetchBytes(url);
  const found = createHash(algorithm).update(bytes).digest("hex");
  if (found !== digest) throw new Error(`its sum is ${found}, and not the checksum; the file has changed`);
  return new TextDecoder().decode(bytes);
}

/** Named after its checksum, so each is downloaded once, and state keeps it. */
export const download: Provider<DownloadedManifest> = {
  kind: "Download",
  async check(olds, news) {
    try {
      return { inputs: { ...news, text: olds.text || (await textOf(news)) } };
    } catch (error) {
      return { inputs: news, failures: failures([`${news.path}: ${(error as Error).message}`]) };
    }
  },
  diff: () => Promise.resolve({ changes: false }),
  create: (inputs) => Promise.resolve({ id: "download", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
};
