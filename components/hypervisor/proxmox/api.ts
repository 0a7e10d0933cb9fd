// Dynamic providers store this code in state. Keep it small, and import only Node's own modules.
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import type { ProxmoxSettings } from "../../settings/proxmox";
import { isCaFileMissing, trust } from "./trust";

export interface Access {
  endpoint: string;
  /** Tried in this order when `endpoint` does not answer. */
  spares?: string[];
  apiToken: string;
  insecure: boolean;
  /** Opens connections on a trust of its own. Default: the trust of the Proxmox provider. */
  agent?: Agent;
}

export interface ListedVm {
  vmid: number;
  node: string;
  type: "qemu" | "lxc";
  /** From statistics that are up to 10 s old, and that outlive a deleted VM. Decide by the config. */
  name?: string;
  pool?: string;
  maxmem?: number;
  template?: number;
}

export interface Resources {
  hosts: string[];
  isUp: (host: string) => boolean;
  vms: ListedVm[];
  storages: { node: string; storage: string; content?: string; shared?: number; status: string }[];
}

export type VmConfig = Record<string, string | undefined>;

/** An error whose message names its fix. `status` is absent when Proxmox was never reached. */
export type ApiError = Error & { status?: number };

type Parameters = Record<string, string | number>;

export function accessTo({ endpoint: [endpoint, ...spares], insecure, apiToken = "" }: ProxmoxSettings): Access {
  return { endpoint: endpoint!, ...(spares.length > 0 && { spares }), insecure, apiToken };
}

export function connectionFix(endpoint: string, { code = "", message }: NodeJS.ErrnoException): string {
  if (/ENOTFOUND|EAI_AGAIN/.test(code))
    return `the name in ${endpoint} does not resolve; add it to DNS or /etc/hosts, or use the host's address`;
  if (code.includes("ALTNAME"))
    return `the certificate of ${endpoint} is for other names; use the host's own name or address`;
  if (/EXPIRED|NOT_YET/.test(code))
    return `the certificate of ${endpoint} is out of date; check the clocks, or run \`pvecm updatecerts --force\` there`;
  if (/CERT|VERIFY|SIGNATURE/.test(code)) {
    if (isCaFileMissing()) return `SSL_CERT_FILE names no file; give the CA's full path`;
    return `the certificate of ${endpoint} is not trusted (${message}); copy /etc/pve/pve-root-ca.pem from the host and export SSL_CERT_FILE=<its full path>`;
  }
  return `${endpoint} does not answer (${message}); check the port, usually 8006, and the route to the host`;
}

/** Loading every CA takes a tenth of a second. The dynamic providers each have a copy of this file, and share the work. */
function trustingAgent(): Agent {
  const agents = ((globalThis as { kubesteadAgents?: Map<string, Agent> }).kubesteadAgents ??= new Map<
    string,
    Agent
  >());
  const key = [process.env.SSL_CERT_FILE, process.env.SSL_CERT_DIR].join();
  if (!agents.has(key)) agents.set(key, new Agent({ secureContext: trust(), keepAlive: true, timeout: 5000 }));
  return agents.get(key)!;
}

function send(
  access: Access,
  method: string,
  path: string,
  parameters: Parameters,
  timeout = 30_000,
): Promise<IncomingMessage> {
  const form = new URLSearchParams(parameters as Record<string, string>).toString();
  const [query, body] = method === "GET" || method === "DELETE" ? [form && `?${form}`, ""] : ["", form];
  return new Promise((resolve, reject) => {
    const headers = {
      Authorization: `PVEAPIToken=${access.apiToken}`,
      ...(body && { "Content-Type": "application/x-www-form-urlencoded" }),
    };
    const connection = { rejectUnauthorized: !access.insecure, agent: access.agent ?? trustingAgent() };
    const call = request(
      `${access.endpoint}/api2/json${path}${query}`,
      { method, headers, timeout, ...connection },
      resolve,
    );
    call.on("timeout", () => call.destroy(new Error("timed out")));
    call.on("error", (error) => reject(new Error(connectionFix(access.endpoint, error))));
    call.end(body);
  });
}

const PROBE_MS = 4000;

/** By the list. As with the agents, all copies of this file share it, so a run waits for a dead host once. */
function chosenEndpoints(): Map<string, Promise<string>> {
  const shared = globalThis as { kubesteadEndpoints?: Map<string, Promise<string>> };
  return (shared.kubesteadEndpoints ??= new Map<string, Promise<string>>());
}

async function firstToAnswer(access: Access, endpoints: string[]): Promise<string> {
  const reasons: string[] = [];
  for (const endpoint of endpoints) {
    const answer = await send({ ...access, endpoint }, "GET", "/version", {}, PROBE_MS).catch((error: Error) => error);
    // A proxy may answer for a host that is down.
    if (!(answer instanceof Error) && answer.resume().statusCode! < 500) return endpoint;
    reasons.push(answer instanceof Error ? answer.message : `${endpoint} answers ${answer.statusCode}`);
  }
  throw new Error(`no endpoint answers: ${reasons.join(". ")}`);
}

export function answeringEndpoint(access: Access, { anew = false } = {}): Promise<string> {
  if (!access.spares?.length) return Promise.resolve(access.endpoint);
  const [chosen, endpoints] = [chosenEndpoints(), [access.endpoint, ...access.spares]];
  if (anew || !chosen.has(endpoints.join())) chosen.set(endpoints.join(), firstToAnswer(access, endpoints));
  return chosen.get(endpoints.join())!;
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
  return {
    hosts: hosts.map(({ node }) => node),
    // A host whose statistics have stopped is `unknown`, and may well answer.
    isUp: (host) => hosts.some(({ node, status }) => node === host && status !== "offline"),
    vms: ofType("qemu", "lxc"),
    storages: ofType("storage"),
  };
}

/** Makes a call that may start a task, and waits for that task to end well. */
export async function runTask(
  access: Access,
  method: string,
  path: string,
  parameters: Parameters = {},
  minutes = 15,
): Promise<void> {
  const id = await callApi<string | null>(access, method, path, parameters);
  if (!id) return;
  const statusPath = `/nodes/${id.split(":")[1]}/tasks/${encodeURIComponent(id)}/status`;
  for (const began = Date.now(); Date.now() < began + minutes * 60_000; await setTimeout(250)) {
    const { exitstatus } = await callApi<{ exitstatus?: string }>(access, "GET", statusPath).catch((error: ApiError) =>
      // For a moment, a new task is unknown.
      error.status === 400 && Date.now() < began + 30_000 ? { exitstatus: undefined } : Promise.reject(error),
    );
    if (exitstatus === undefined) continue;
    if (/^(OK|WARNINGS)/.test(exitstatus)) return;
    throw new Error(`${method} ${path}: ${exitstatus}`);
  }
  throw new Error(`${method} ${path}: the task has not ended after ${minutes} minutes; see the task log in Proxmox`);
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
export async function readVms(access: Access): Promise<(ListedVm & { config: VmConfig })[]> {
  const hosts = await callApi<{ node: string; status: string }[]>(access, "GET", "/nodes");
  const online = hosts.filter(({ status }) => status === "online").map(({ node }) => node);
  const vms = (await listVms(access)).filter(({ type, node }) => type === "qemu" && online.includes(node));
  return inBatches(vms, (vm) => readConfig(access, vm).then((config) => ({ ...vm, name: config.name, config })));
}

/** A host that is in no cluster has quorum. So has one whose status this token may not read. */
export async function hasQuorum(access: Access): Promise<boolean> {
  const entries = await callApi<{ quorate?: number }[]>(access, "GET", "/cluster/status").catch(() => []);
  return entries.every(({ quorate }) => quorate !== 0);
}

/** Proxmox serves only a few calls at once. */
export async function inBatches<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  while (results.length < items.length) {
    results.push(...(await Promise.all(items.slice(results.length, results.length + 8).map(work))));
  }
  return results;
}
