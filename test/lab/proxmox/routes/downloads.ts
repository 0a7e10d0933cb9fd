import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { Call } from "../api/call";
import { badParameters, fail } from "../api/errors";
import { flag, matching, oneOf, text } from "../api/parameters";
import { type Route, route } from "../api/router";
import { fileTypes, virtualSize } from "../storage";
import { storePath } from "./storage";

const source = { url: matching(/^https?:\/\//), "verify-certificates": flag.optional() };
const file = { content: oneOf("iso", "vztmpl", "import"), filename: text.max(255) };

function requireNetworkAccess(call: Call): void {
  if (call.can("/", "Sys.Audit") && call.can("/", "Sys.Modify")) return;
  call.require(`/nodes/${call.host.name}`, "Sys.AccessNetwork");
}

function destination(call: Call, content: string, filename: string): { name: string; path: string } {
  call.require(`/storage/${call.segment("storage")}`, "Datastore.AllocateTemplate");
  const { store } = call;
  if (!store.path) fail(`can't upload to storage type '${store.type}', not a file based storage!`);
  if (!store.content.includes(content)) fail(`storage '${store.id}' is not configured for content-type '${content}'`);
  const name = basename(filename).replace(/[^\w.-]/g, "_");
  if (!fileTypes[content]?.names.test(name)) throw badParameters({ filename: "invalid filename or wrong extension" });
  return { name, path: call.datacenter.storage.pathOf(call.host.name, store, content, name) };
}

function keep(path: string, data: Buffer): void {
  virtualSize(basename(path), data);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, data);
}

const upload = route(
  `POST ${storePath}/upload`,
  { ...file, tmpfilename: text },
  (call, { content, filename, tmpfilename }) => {
    const { path } = destination(call, content, filename);
    return call.task("imgcopy", "", () => keep(path, readFileSync(tmpfilename)));
  },
);

const download = route(
  `POST ${storePath}/download-url`,
  {
    ...source,
    ...file,
    checksum: text.optional(),
    "checksum-algorithm": oneOf("md5", "sha1", "sha224", "sha256", "sha384", "sha512").optional(),
    compression: text.optional(),
  },
  (call, { url, content, filename, checksum, "checksum-algorithm": algorithm, compression }) => {
    requireNetworkAccess(call);
    if (!checksum !== !algorithm) throw badParameters({ checksum: "needs both 'checksum' and 'checksum-algorithm'" });
    const { name, path } = destination(call, content, filename);
    const digest = (data: Buffer): string | undefined => algorithm && createHash(algorithm).update(data).digest("hex");

    return call.task("download", name, async () => {
      if (compression) fail(`decompression not supported for ${content}`);
      if (existsSync(path)) {
        if (checksum && digest(readFileSync(path)) === checksum.toLowerCase()) return;
        fail(`refusing to override existing file '${call.store.path}/${fileTypes[content]?.directory}/${name}'`);
      }
      const response = await fetch(url).catch(() => fail("download failed: exit code 4"));
      if (!response.ok) fail("download failed: exit code 8");
      const data = Buffer.from(await response.arrayBuffer());
      if (digest(data) !== checksum?.toLowerCase())
        fail(`checksum mismatch: got '${digest(data)}' != expect '${checksum}'`);
      keep(path, data);
    });
  },
);

const metadata = route("GET /nodes/{node}/query-url-metadata", source, async (call, { url }) => {
  requireNetworkAccess(call);
  const { ok, status, statusText, headers } = await fetch(url, { method: "HEAD" }).catch(() =>
    fail(`invalid server response: '500 Can't connect to ${new URL(url).host}'`),
  );
  if (!ok) fail(`invalid server response: '${status} ${statusText}'`);
  const size = Number(headers.get("content-length")) || undefined;
  return { filename: basename(new URL(url).pathname), mimetype: headers.get("content-type") ?? undefined, size };
});

export const downloadRoutes: Route[] = [upload, download, metadata];
