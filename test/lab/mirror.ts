import { createHash } from "node:crypto";
import { once } from "node:events";
import { createReadStream, existsSync, readFileSync, statSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join, posix } from "node:path";
import { unescape } from "node:querystring";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { gateway } from "./network";
import { cachePath, hasPart } from "./paths";

/** Faults of the k3s releases alone: the image and the apt repository stand for other servers. */
export interface MirrorFaults {
  /** Resets every connection. */
  dead?: boolean;
  /** Publishes checksums that match no file. */
  wrongChecksum?: boolean;
  /** Waits this long before each answer. */
  delayMs?: number;
}

export interface MirrorRequest {
  method: string;
  path: string;
  /** The client's address. */
  from: string;
}

export interface Mirror {
  /** k3s releases are under `/k3s/<version>/`, and the guests' apt repository under `/apt/`. */
  url: string;
  /** An empty qcow2 file. A VM that imports it boots the `debian` image. */
  imageUrl: string;
  imageSha256: string;
  faults: MirrorFaults;
  requests: MirrorRequest[];
  stop(): Promise<void>;
}

const url = "http://mirror.lab";
const imagePath = "/images/debian-12-genericcloud-amd64.qcow2";
const image = emptyQcow2();
const directories = new Map([
  ["k3s", ["releases"]],
  ["apt", ["images/base/apt"]],
  // The rest come with a part of run.sh.
  ["kubernetes", ["kubeadm/releases"]],
  ["kubeadm-apt", ["kubeadm/packages/apt"]],
  [
    "v2",
    ["kubeadm", "helm", "metallb", "traefik", "csi", "backup", "postgres", "https"].map((part) => `${part}/registry`),
  ],
  ["restic", ["backup/release"]],
  ["charts", ["helm/repository"]],
  ["private", ["helm/repository"]],
]);

/** For the chart repository at `/private`, and for the charts under `private/` in the registry. */
export const mirrorLogin = { username: "reader", password: "the-mirror's-password" };

/** Serves all that the program and its guests would otherwise download from the internet. */
export async function startMirror(): Promise<Mirror> {
  // A failure is mostly a client that went away; any other sees a broken connection.
  const serve = (request: IncomingMessage, response: ServerResponse): void =>
    void answer(mirror, request, response).catch(() => response.destroy());
  const pem = (name: string): Buffer => readFileSync(cachePath("helm/certificate", `${name}.pem`));
  const servers = [
    createServer(serve).listen(80, gateway),
    ...(hasPart("helm") ? [createTlsServer({ key: pem("key"), cert: pem("mirror") }, serve).listen(443, gateway)] : []),
  ];
  const mirror: Mirror = {
    url,
    imageUrl: url + imagePath,
    imageSha256: createHash("sha256").update(image).digest("hex"),
    faults: {},
    requests: [],
    async stop() {
      for (const server of servers) server.close().closeAllConnections();
      await Promise.all(servers.map((server) => once(server, "close")));
    },
  };
  await Promise.all(servers.map((server) => once(server, "listening")));
  return mirror;
}

async function answer(mirror: Mirror, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const path = posix.normalize(unescape(new URL(request.url ?? "/", url).pathname));
  mirror.requests.push({ method: request.method ?? "GET", path, from: request.socket.remoteAddress ?? "" });
  if (path === imagePath) return void response.writeHead(200, { "Content-Length": image.length }).end(image);

  const [, area = "", ...rest] = path.split("/");
  if (area === "ping") return void response.end();
  const faults = area === "k3s" ? mirror.faults : {};
  if (faults.dead) return void request.socket.resetAndDestroy();
  if (faults.delayMs) await sleep(faults.delayMs, undefined, { ref: false });

  const login = `Basic ${btoa(`${mirrorLogin.username}:${mirrorLogin.password}`)}`;
  if (/^(\/v2)?\/private\//.test(path) && request.headers.authorization !== login)
    return void response.writeHead(401, { "WWW-Authenticate": 'Basic realm="lab"' }).end();

  const file = directories
    .get(area)
    ?.map((directory) => join(cachePath(directory), ...rest))
    .find(existsSync);
  const stats = file ? statSync(file) : undefined;
  if (!file || !stats?.isFile()) return void response.writeHead(404).end("Not Found");

  // With these headers, a tree of files is all the registry that containerd and Helm need.
  if (rest.at(-2) === "manifests") {
    response.setHeader("Content-Type", "application/vnd.oci.image.manifest.v1+json");
    response.setHeader(
      "Docker-Content-Digest",
      `sha256:${createHash("sha256").update(readFileSync(file)).digest("hex")}`,
    );
  }
  response.writeHead(200, { "Content-Length": stats.size });
  if (faults.wrongChecksum && path.endsWith("/sha256sum-amd64.txt")) {
    response.end(readFileSync(file, "utf8").replace(/^[0-9a-f]{64}/gm, "0".repeat(64)));
  } else {
    await pipeline(createReadStream(file), response);
  }
}

/** A 2 GiB disk with no data, in four clusters: header, refcount table, refcount block and L1 table. */
function emptyQcow2(): Buffer {
  const cluster = 2 ** 16;
  const file = Buffer.alloc(4 * cluster);
  file.write("QFI\xfb", "latin1");
  file.writeUInt32BE(2, 4); // version
  file.writeUInt32BE(16, 20); // cluster bits
  file.writeBigUInt64BE(2n ** 31n, 24); // virtual size
  file.writeUInt32BE(4, 36); // L1 entries
  file.writeBigUInt64BE(BigInt(3 * cluster), 40); // L1 table
  file.writeBigUInt64BE(BigInt(cluster), 48); // refcount table
  file.writeUInt32BE(1, 56); // clusters of the refcount table
  file.writeBigUInt64BE(BigInt(2 * cluster), cluster); // refcount block
  for (let used = 0; used < 4; used++) file.writeUInt16BE(1, 2 * cluster + 2 * used);
  return file;
}
