import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Call } from "../api/call";
import { badParameters, fail, forbidden } from "../api/errors";
import { flag, integer, list, matching, text, vmId } from "../api/parameters";
import { type Route, route } from "../api/router";
import type { Store, StoredFile } from "../storage";
import { canAccessVolume } from "../vm/permissions";
import { parseSize } from "../vm/properties";
import { volumeId } from "../volumes";

export const storePath = "/nodes/{node}/storage/{storage}";
const toSee = ["Datastore.Audit", "Datastore.AllocateSpace"];

export function visibleStores(call: Call): Store[] {
  return call.datacenter.storage.stores.filter(({ id }) => call.can(`/storage/${id}`, ...toSee));
}

/** One digest covers the whole of storage.cfg. */
function digestOf(call: Call): string {
  return createHash("sha1").update(JSON.stringify(call.datacenter.storage.stores)).digest("hex");
}

function configOf(call: Call, { id, type, content, path, shared }: Store): object {
  return {
    storage: id,
    type,
    content: content.join(","),
    path,
    shared: shared ? 1 : undefined,
    digest: digestOf(call),
  };
}

export function usedBytes({ datacenter: { volumes, storage } }: Call, host: string, store: Store): number {
  const sizes = [...volumes.on(host, store), ...storage.files(host, store)].map(({ size }) => size);
  return Math.min(
    store.bytes,
    sizes.reduce((sum, size) => sum + size, 0),
  );
}

function statusOf(call: Call, store: Store): object {
  const [total, used] = [store.bytes, usedBytes(call, call.host.name, store)];
  const { type, content, shared } = store;
  const active = +!call.datacenter.faults.offlineStores.has(store.id);
  return { type, content: content.join(","), shared: +shared, active, enabled: 1, total, used, avail: total - used };
}

function formatOf({ type, name }: StoredFile): string {
  return type === "import" ? name.replace(/.*\./, "") : type.replace(/s$/, "");
}

function volumeInPath(call: Call): string {
  const [volume, { id }] = [call.segment("volume"), call.store];
  if (!volume.includes(":")) return `${id}:${volume}`;
  if (volume.startsWith(`${id}:`)) return volume;
  throw badParameters({ volume: `storage ID mismatch (${volume} != ${id})` });
}

function checkContent({ type, path }: Store, content: string[]): void {
  const supported = ["images", "rootdir", ...(path ? ["backup", "import", "iso", "snippets", "vztmpl"] : [])];
  const unsupported = content.find((name) => !supported.includes(name));
  if (unsupported) fail(`update storage failed: storage type '${type}' does not support content type '${unsupported}'`);
}

export const storageRoutes: Route[] = [
  route("GET /storage", { type: text.optional() }, (call, { type }) =>
    visibleStores(call)
      .filter((store) => store.type === (type ?? store.type))
      .map((store) => configOf(call, store)),
  ),

  route("GET /storage/{storage}", {}, (call) => {
    call.require(`/storage/${call.segment("storage")}`, "Datastore.Allocate");
    return configOf(call, call.store);
  }),

  route(
    "PUT /storage/{storage}",
    { content: list.optional(), digest: text.optional() },
    (call, { content, digest }) => {
      call.require("/storage", "Datastore.Allocate");
      const { store } = call;
      if (digest && digest !== digestOf(call)) {
        fail("update storage failed: detected modified configuration - file changed by other user? Try again.");
      }
      checkContent(store, content ?? []);
      store.content = [...new Set(content ?? store.content)];
      return { storage: store.id, type: store.type };
    },
  ),

  route(
    "GET /nodes/{node}/storage",
    { content: list.optional(), storage: text.optional(), enabled: flag.optional(), format: flag.optional() },
    (call, { content, storage }) =>
      visibleStores(call)
        .filter((store) => store.id === (storage ?? store.id))
        .filter((store) => content?.some((type) => store.content.includes(type)) ?? true)
        .map((store) => ({ storage: store.id, ...statusOf(call, store) })),
  ),

  route(`GET ${storePath}/status`, {}, (call) => {
    call.require(`/storage/${call.segment("storage")}`, ...toSee);
    return statusOf(call, call.store);
  }),

  route(`GET ${storePath}/content`, { content: text.optional(), vmid: integer.optional() }, (call, wanted) => {
    call.require(`/storage/${call.segment("storage")}`, ...toSee);
    const { storage, volumes } = call.datacenter;
    const files = storage.files(call.host.name, call.store).map((file) => ({
      volid: file.volid,
      content: file.type,
      format: formatOf(file),
      size: file.size,
      vmid: undefined,
    }));
    const disks = volumes.on(call.host.name, call.store).map((disk) => ({
      volid: volumeId(disk),
      content: "images",
      format: disk.format,
      size: disk.size,
      vmid: disk.owner,
    }));
    return [...files, ...disks]
      .filter(({ content, vmid }) => content === (wanted.content || content) && vmid === (wanted.vmid ?? vmid))
      .filter(({ volid }) => canAccessVolume(call, volid));
  }),

  route(
    `POST ${storePath}/content`,
    { vmid: vmId, filename: text, size: matching(/^\d+[MG]$/) },
    async (call, { vmid: owner, filename, size }) => {
      const { store } = call;
      call.require(`/storage/${store.id}`, "Datastore.AllocateSpace");
      if (!filename.startsWith(`vm-${owner}-`)) fail(`illegal name '${filename}' - should be 'vm-${owner}-*'`);
      if (store.path && !filename.endsWith(".raw")) fail(`unable to parse volume filename '${filename}'`);
      const wanted = { store, host: call.host.name, owner, format: "raw", size: parseSize(size), isStray: true };
      return volumeId(await call.datacenter.volumes.allocate(wanted, "disk", filename.replace(/\.raw$/, "")));
    },
  ),

  route(`GET ${storePath}/content/{volume*}`, {}, (call) => {
    const volid = volumeInPath(call);
    if (!canAccessVolume(call, volid)) throw forbidden(`/storage/${call.store.id}`, "Datastore.Audit");
    const { size, format, name } = call.datacenter.volumes.find(call.host.name, volid) ?? {
      format: "raw",
      ...call.datacenter.storage.file(call.host.name, volid),
    };
    return { path: `${call.store.path ?? "/dev/pve"}/${name}`, format, size, used: size };
  }),

  route(`DELETE ${storePath}/content/{volume*}`, {}, (call) => {
    const { storage, volumes, faults } = call.datacenter;
    const volid = volumeInPath(call);
    call.require(`/storage/${call.store.id}`, "Datastore.Allocate");
    return call.task("imgdel", call.store.id, async () => {
      if (faults.fileDeleteDelayMs > 0) await sleep(faults.fileDeleteDelayMs);
      const [volume, file] = [volumes.find(call.host.name, volid), storage.find(call.host.name, volid)];
      if (volume) volumes.free([volume]);
      if (file) rmSync(file.path);
    });
  }),
];
