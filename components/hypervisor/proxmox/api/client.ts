import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import type { ProxmoxSettings } from "../../../settings/proxmox";
import { type Access, answeringEndpoint, type Parameters, send } from "./connection";

export type { Access };

export interface ListedVm {
  vmid: number;
  node: string;
  type: "qemu" | "lxc";
  /** From statistics that are up to 10 s old, and that outlive a deleted VM. Decide by the config. */
  name?: string;
  pool?: string;
  maxmem?: number;
  template?: number;
  hastate?: string;
}

export interface Resources {
  hosts: string[];
  isUp: (host: string) => boolean;
  vms: ListedVm[];
  storages: ListedStorage[];
  /** Those of `storages` that may answer. */
  usable: ListedStorage[];
}

export interface ListedStorage {
  node: string;
  storage: string;
  content?: string;
  shared?: number;
  status: string;
}

export type VmConfig = Record<string, string | undefined>;

/** An error whose message names its fix. `status` is absent when Proxmox was never reached. */
export type ApiError = Error & { status?: number };

export function accessTo({ endpoint: [endpoint, ...spares], insecure, ca, apiToken = "" }: ProxmoxSettings): Access {
  return { endpoint: endpoint!, ...(spares.length > 0 && { spares }), ...(ca && { ca }), insecure, apiToken };
}

export async function callApi<Data>(
  access: Access,
  method: string,
  path: string,
  parameters: Parameters = {},
): Promise<Data> {
  const sendTo = (endpoint: string): Promise<IncomingMessage> =>
    send({ ...access, endpoint }, method, path, parameters);
  const first = await answeringEndpoint(access);
  const response = await sendTo(first).catch(async (error: Error) => {
    const next = await answeringEndpoint(access, { anew: true });
    // Any other call may have taken effect before the host died.
    return method === "GET" && next !== first ? sendTo(next) : Promise.reject(error);
  });
  const body = await text(response);
  const status = response.statusCode;
  if (status === 200 && body.startsWith("{")) return (JSON.parse(body) as { data: Data }).data;
  const message =
    status === 401
      ? "Proxmox refuses the API token; check its id, secret and expiry under Datacenter > Permissions > API Tokens"
      : `${method} ${path}: ${status} ${response.statusMessage} ${body.startsWith("{") ? body : ""}`.trim();
  throw Object.assign(new Error(message), { status });
}

/** The cluster's hosts, VMs and storages in one answer. A host that is down is there too, with its VMs. */
export async function readResources(access: Access): Promise<Resources> {
  const all = await callApi<{ type: string }[]>(access, "GET", "/cluster/resources");
  const ofType = <Kind>(...types: string[]): Kind[] => all.filter(({ type }) => types.includes(type)) as Kind[];
  const hosts = ofType<{ node: string; status: string }>("node");
  const storages = ofType<ListedStorage>("storage");
  const statusOf = (host: string): string => hosts.find(({ node }) => node === host)?.status ?? "offline";
  return {
    hosts: hosts.map(({ node }) => node),
    // A host whose statistics have stopped is `unknown`, and may well answer.
    isUp: (host) => statusOf(host) !== "offline",
    vms: ofType("qemu", "lxc"),
    storages,
    usable: storages.filter(
      ({ node, status }) => statusOf(node) === "unknown" || (statusOf(node) === "online" && status === "available"),
    ),
  };
}

const BACKUP_MINUTES = 120;

/** Makes a call that may start a task, and waits for that task to end well. It waits for a VM's lock too. */
export async function runTask(
  access: Access,
  method: string,
  path: string,
  parameters: Parameters = {},
  minutes = 15,
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      const id = await callApi<string | null>(access, method, path, parameters);
      return await (id ? awaitTask(access, id, `${method} ${path}`, minutes) : undefined);
    } catch (error) {
      const [{ message }, vm] = [error as Error, /^\/nodes\/[^/]+\/qemu\/\d+/.exec(path)?.[0]];
      if (attempt === 6 || !vm) throw error;
      if (message.includes("locked (backup)")) await awaitBackup(access, vm);
      // For 30 s after a quick restart, the host's clean-up after the old process may hold the VM's config.
      else if (!/can't lock file .* got timeout/.test(message)) throw error;
    }
  }
}

/** `vm` is its path. */
export async function awaitBackup(access: Access, vm: string): Promise<void> {
  const [began, id] = [Date.now(), vm.split("/").at(-1)];
  for (let polls = 0; (await callApi<VmConfig>(access, "GET", `${vm}/config`)).lock === "backup"; polls++) {
    if (polls === 0) console.warn(`VM ${id}: waiting for its backup to end`);
    if (Date.now() > began + BACKUP_MINUTES * 60_000)
      throw new Error(
        `VM ${id} is still locked by a backup after ${BACKUP_MINUTES} minutes; if none runs, run \`qm unlock ${id}\``,
      );
    await setTimeout(2000);
  }
}

async function awaitTask(access: Access, id: string, call: string, minutes: number): Promise<void> {
  const task = `/nodes/${id.split(":")[1]}/tasks/${encodeURIComponent(id)}`;
  const log = (): Promise<string[]> =>
    callApi<{ t: string }[]>(access, "GET", `${task}/log`, { limit: 5000 }).then(
      (lines) => lines.map(({ t }) => t).filter((line) => !line.startsWith("TASK ")),
      () => [],
    );
  for (const began = Date.now(); Date.now() < began + minutes * 60_000; await setTimeout(250)) {
    const { exitstatus } = await callApi<{ exitstatus?: string }>(access, "GET", `${task}/status`).catch(
      (error: ApiError) =>
        // For a moment, a new task is unknown.
        error.status === 400 && Date.now() < began + 30_000 ? { exitstatus: undefined } : Promise.reject(error),
    );
    if (exitstatus === undefined) continue;
    // HA and a migration give their reason only in the log.
    if (!/^(OK|WARNINGS)/.test(exitstatus))
      throw new Error([`${call}: ${exitstatus}`, ...(await log()).slice(-5)].join("\n  "));
    // On Proxmox 8, a deletion that leaves the disks behind ends with OK.
    const lines = exitstatus !== "OK" || id.includes(":qmdestroy:") ? await log() : [];
    for (const line of lines.filter((it) => /^WARN|Could not remove/.test(it))) console.warn(`${call}: ${line}`);
    return;
  }
  throw new Error(`${call}: the task has not ended after ${minutes} minutes; see the task log in Proxmox`);
}

/** Lists are filtered by what the token may see, but this tells of any id. */
export function isIdTaken(access: Access, vmid: number): Promise<boolean> {
  return callApi(access, "GET", "/cluster/nextid", { vmid }).then(
    () => false,
    (error: ApiError) => error.status === 400 || Promise.reject(error),
  );
}

/** Undefined only if there is no such VM. One that the token cannot see is an error. */
export async function findVm(access: Access, vms: ListedVm[], id: number): Promise<ListedVm | undefined> {
  const among = (list: ListedVm[]): ListedVm | undefined => list.find(({ vmid }) => vmid === id);
  if (among(vms) || !(await isIdTaken(access, id))) return among(vms);
  // It may have been made just now.
  const vm = among(await listVms(access));
  if (vm || !(await isIdTaken(access, id))) return vm;
  throw new Error(
    `VM ${id} exists, but the API token cannot see it, so it is neither checked nor deleted; grant VM.Audit on /vms/${id}`,
  );
}

export function listVms(access: Access): Promise<ListedVm[]> {
  return callApi(access, "GET", "/cluster/resources", { type: "vm" });
}

export function vmPath({ node, type, vmid }: ListedVm): string {
  return `/nodes/${node}/${type}/${vmid}`;
}

/** Empty for a VM that has just gone. */
export function readConfig(access: Access, vm: ListedVm, parameters: Parameters = {}): Promise<VmConfig> {
  return callApi<VmConfig>(access, "GET", `${vmPath(vm)}/config`, parameters).catch((error: Error) =>
    error.message.includes("does not exist") ? {} : Promise.reject(error),
  );
}

/** Every QEMU VM with its config and its present name. A host that is down hides its own. */
export async function readVms(
  access: Access,
  isSought = (_vm: ListedVm): boolean => true,
): Promise<(ListedVm & { config: VmConfig })[]> {
  const { vms: listed, isUp } = await readResources(access);
  const vms = listed.filter((vm) => vm.type === "qemu" && isUp(vm.node) && isSought(vm));
  return inBatches(vms, (vm) => readConfig(access, vm).then((config) => ({ ...vm, name: config.name, config })));
}

/** On every storage that answers. `host` is empty for a shared one. */
export async function listDisks(
  access: Access,
  { usable }: Resources,
  filter: Parameters = {},
): Promise<{ volid: string; host: string }[]> {
  const stores = usable.filter(({ content = "" }) => content.includes("images"));
  const found = await inBatches(stores, async ({ node, storage, shared }) => {
    const path = `/nodes/${node}/storage/${storage}/content`;
    const disks = await callApi<{ volid: string }[]>(access, "GET", path, { content: "images", ...filter }).catch(
      () => [],
    );
    return disks.map(({ volid }) => ({ volid, host: shared ? "" : node }));
  });
  return found.flat();
}

/** A host that is in no cluster has quorum. `ifUnknown` is for a token that may not read the status. */
export function hasQuorum(access: Access, { ifUnknown = true } = {}): Promise<boolean> {
  return callApi<{ quorate?: number }[]>(access, "GET", "/cluster/status").then(
    (entries) => entries.every(({ quorate }) => quorate !== 0),
    () => ifUnknown,
  );
}

/** Proxmox serves only a few calls at once. */
export async function inBatches<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  while (results.length < items.length) {
    results.push(...(await Promise.all(items.slice(results.length, results.length + 8).map(work))));
  }
  return results;
}
