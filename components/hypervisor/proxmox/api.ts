// Dynamic providers store this code in state. Keep it small, and import only Node's own modules.
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { type Agent, request } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

export interface Access {
  endpoint: string;
  apiToken: string;
  insecure: boolean;
  /** Opens connections on a trust of its own. Default: trust SSL_CERT_FILE, which the Proxmox plugin reads too. */
  agent?: Agent;
}

export interface ListedVm {
  vmid: number;
  node: string;
  type: "qemu" | "lxc";
  name?: string;
  template?: number;
}

export type VmConfig = Record<string, string | undefined>;

/** An error whose message names its fix. `status` is absent when Proxmox was never reached. */
export type ApiError = Error & { status?: number };

type Parameters = Record<string, string | number>;

export function connectionFix(endpoint: string, { code = "", message }: NodeJS.ErrnoException): string {
  if (/ENOTFOUND|EAI_AGAIN/.test(code))
    return `the name in ${endpoint} does not resolve; add it to DNS or /etc/hosts, or use the host's address`;
  if (code.includes("ALTNAME"))
    return `the certificate of ${endpoint} is for other names; use the host's own name or address`;
  if (/EXPIRED|NOT_YET/.test(code))
    return `the certificate of ${endpoint} is out of date; check the clocks, or run \`pvecm updatecerts --force\` there`;
  if (/CERT|VERIFY|SIGNATURE/.test(code)) {
    return `the certificate of ${endpoint} is not trusted (${message}); copy /etc/pve/pve-root-ca.pem from the host and export SSL_CERT_FILE=<its full path>`;
  }
  if (/ENOENT|EISDIR/.test(code)) return `SSL_CERT_FILE names no file; give the CA's full path`;
  return `${endpoint} does not answer (${message}); check the port, usually 8006, and the route to the host`;
}

function send(access: Access, method: string, path: string, parameters: Parameters): Promise<IncomingMessage> {
  const form = new URLSearchParams(parameters as Record<string, string>).toString();
  const [query, body] = method === "GET" || method === "DELETE" ? [form && `?${form}`, ""] : ["", form];
  return new Promise((resolve, reject) => {
    const ca = process.env.SSL_CERT_FILE && readFileSync(process.env.SSL_CERT_FILE, "utf8");
    const headers = {
      Authorization: `PVEAPIToken=${access.apiToken}`,
      ...(body && { "Content-Type": "application/x-www-form-urlencoded" }),
    };
    const trust = { rejectUnauthorized: !access.insecure, ca: ca || undefined, agent: access.agent };
    const call = request(
      `${access.endpoint}/api2/json${path}${query}`,
      { method, headers, timeout: 30_000, ...trust },
      resolve,
    );
    call.on("timeout", () => call.destroy(new Error("timed out"))).on("error", reject);
    call.end(body);
  });
}

export async function callApi<Data>(
  access: Access,
  method: string,
  path: string,
  parameters: Parameters = {},
): Promise<Data> {
  const response = await send(access, method, path, parameters).catch((error: Error) => {
    throw new Error(connectionFix(access.endpoint, error));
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

/** Makes a call that may start a task, and waits for that task to end well. */
export async function runTask(
  access: Access,
  method: string,
  path: string,
  parameters: Parameters = {},
): Promise<void> {
  const id = await callApi<string | null>(access, method, path, parameters);
  if (!id) return;
  const statusPath = `/nodes/${id.split(":")[1]}/tasks/${encodeURIComponent(id)}/status`;
  for (const deadline = Date.now() + 900_000; Date.now() < deadline; await setTimeout(250)) {
    const { exitstatus } = await callApi<{ exitstatus?: string }>(access, "GET", statusPath);
    if (exitstatus === undefined) continue;
    if (/^(OK|WARNINGS)/.test(exitstatus)) return;
    throw new Error(`${method} ${path}: ${exitstatus}`);
  }
  throw new Error(`${method} ${path}: the task has not ended after 15 minutes; see the task log in Proxmox`);
}

export function listVms(access: Access): Promise<ListedVm[]> {
  return callApi(access, "GET", "/cluster/resources", { type: "vm" });
}

export function vmPath({ node, type, vmid }: ListedVm): string {
  return `/nodes/${node}/${type}/${vmid}`;
}

/** Proxmox serves only a few calls at once. */
export async function inBatches<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  while (results.length < items.length) {
    results.push(...(await Promise.all(items.slice(results.length, results.length + 8).map(work))));
  }
  return results;
}

export function diskGib(drive: string): number {
  const [, amount = 0, unit = ""] = /\bsize=([\d.]+)([KMGT]?)/.exec(drive) ?? [];
  return Number(amount) * 1024 ** (" KMGT".indexOf(unit || " ") - 3);
}
