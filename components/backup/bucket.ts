// Reads an S3 bucket.
import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import { buffer } from "node:stream/consumers";
import { type Request, sign } from "aws4";
import { trust } from "../hypervisor/proxmox/api/trust";
import type { BucketSettings } from "../settings/bucket";

export interface Bucket {
  /** With its scheme. */
  endpoint: string;
  bucket: string;
  folder: string;
  region?: string;
  accessKey: string;
  secretKey: string;
  /** `guest.trustedCas`. */
  cas: string[];
}

export function bucketOf(
  { endpoint, folder, ...rest }: BucketSettings,
  clusterName: string,
  cas: string[] = [],
): Bucket {
  const host = endpoint ?? (rest.region ? `s3.${rest.region}.amazonaws.com` : "s3.amazonaws.com");
  return {
    ...rest,
    endpoint: new URL(host.includes("://") ? host : `https://${host}`).origin,
    folder: (folder ?? clusterName).split("/").filter(Boolean).join("/"),
    cas,
  };
}

/** As restic names it. */
export function locationOf({ endpoint, bucket, folder }: Bucket): string {
  return `s3:${[endpoint, bucket, folder].filter(Boolean).join("/")}`;
}

const DEFAULT_REGION = "us-east-1";
const SILENCE_MS = 20_000;

export class BucketReader {
  private readonly agent: http.Agent;

  constructor(private readonly place: Bucket) {
    const isPlain = place.endpoint.startsWith("http:");
    this.agent = isPlain ? new http.Agent() : new https.Agent({ secureContext: trust(place.cas) });
  }

  /** The names in one folder of the repository, the newest first. A bucket that has yet to be made has none. */
  async list(folder: string): Promise<string[]> {
    const found: { name: string; time: string }[] = [];
    let token: string | undefined;
    do {
      const query = {
        "list-type": "2",
        prefix: this.keyOf(folder && `${folder}/`),
        ...(token && { "continuation-token": token }),
      };
      const page = await this.get(
        `?${new URLSearchParams(query).toString().replaceAll("+", "%20")}`,
        {},
        "NoSuchBucket",
      );
      for (const item of page.toString().split("<Contents>").slice(1))
        found.push({ name: valueIn(item, "Key")!.split("/").at(-1)!, time: valueIn(item, "LastModified") ?? "" });
      token = valueIn(page.toString(), "NextContinuationToken");
    } while (token);
    return found.sort((one, other) => other.time.localeCompare(one.time)).flatMap(({ name }) => name || []);
  }

  read(path: string, part?: { offset: number; length: number }): Promise<Buffer> {
    const headers = part ? { Range: `bytes=${part.offset}-${part.offset + part.length - 1}` } : {};
    return this.get(this.pathOf(path), headers);
  }

  /** An address at which a server can fetch that file within the hour. */
  signedAddress(path: string): string {
    const { path: signed } = this.sign({ path: `${this.pathOf(path)}?X-Amz-Expires=3600`, signQuery: true });
    return `${this.place.endpoint}${signed}`;
  }

  private pathOf(path: string): string {
    return `/${this.keyOf(path).split("/").map(encodeURIComponent).join("/")}`;
  }

  private sign({ path, ...rest }: Request): Request {
    const { endpoint, bucket, region = DEFAULT_REGION, accessKey, secretKey } = this.place;
    const unsigned = { service: "s3", region, host: new URL(endpoint).host, path: `/${bucket}${path}`, ...rest };
    return sign(unsigned, { accessKeyId: accessKey, secretAccessKey: secretKey });
  }

  private keyOf(path: string): string {
    return this.place.folder ? `${this.place.folder}/${path}` : path;
  }

  /** `emptyOn`: the code of an error that counts as an empty answer. */
  private async get(path: string, headers: http.OutgoingHttpHeaders, emptyOn?: string): Promise<Buffer> {
    const { endpoint, bucket, region = DEFAULT_REGION } = this.place;
    const signed = this.sign({ path, headers });
    const options = { headers: signed.headers, agent: this.agent, timeout: SILENCE_MS };
    const request = (endpoint.startsWith("http:") ? http : https).get(`${endpoint}${signed.path}`, options);
    request.on("timeout", () => request.destroy(new Error("timed out")));
    const [response] = (await once(request, "response").catch(({ message }: Error) => {
      throw new Error(`${endpoint} does not answer this machine (${message})`);
    })) as [http.IncomingMessage];
    const body = await buffer(response);
    if (response.statusCode! < 300) return body;
    const code = valueIn(body.toString(), "Code") ?? `status ${response.statusCode}`;
    if (code === emptyOn) return Buffer.alloc(0);
    const itsRegion = response.headers["x-amz-bucket-region"] ?? valueIn(body.toString(), "Region") ?? region;
    const fix = itsRegion === region ? "check accessKey and secretKey" : `set region to ${String(itsRegion)}`;
    throw new Error(`${endpoint} refuses to read the bucket ${bucket} (${code}); ${fix}`);
  }
}

function valueIn(xml: string, element: string): string | undefined {
  return new RegExp(`<${element}>([^<]+)<`).exec(xml)?.[1];
}
