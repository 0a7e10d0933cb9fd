// How a request reaches Proxmox. Dynamic providers store this code in state, so import only Node's own modules.
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { isCaFileMissing, trust } from "./trust";

export interface Access {
  endpoint: string;
  /** Tried in this order when `endpoint` does not answer. */
  spares?: string[];
  apiToken: string;
  /** `proxmox.ca`. */
  ca?: string[];
  insecure: boolean;
  /** Opens connections on a trust of its own. Default: the trust of the Proxmox provider. */
  agent?: Agent;
}

export type Parameters = Record<string, string | number>;

/** Proxmox closes a connection after 5 s without a request, and does not say so beforehand. */
const IDLE_MS = 2000;

export function connectionFix(endpoint: string, { code = "", message }: NodeJS.ErrnoException): string {
  if (/ENOTFOUND|EAI_AGAIN/.test(code))
    return `the name in ${endpoint} does not resolve; add it to DNS or /etc/hosts, or use the host's address`;
  if (code.includes("ALTNAME"))
    return `the certificate of ${endpoint} is for other names; use the host's own name or address`;
  if (/EXPIRED|NOT_YET/.test(code))
    return `the certificate of ${endpoint} is out of date; check the clocks, or run \`pvecm updatecerts --force\` there`;
  if (/CERT|VERIFY|SIGNATURE/.test(code)) {
    if (isCaFileMissing()) return `SSL_CERT_FILE names no file; give the CA's full path`;
    return `the certificate of ${endpoint} is not trusted (${message}); copy /etc/pve/pve-root-ca.pem from the host, and give that file as proxmox.ca`;
  }
  return `${endpoint} does not answer (${message}); check the port, usually 8006, and the route to the host`;
}

/** Loading every CA takes a tenth of a second. The dynamic providers each have a copy of this file, and share the work. */
function trustingAgent(ca: string[] = []): Agent {
  const agents = ((globalThis as { kubesteadAgents?: Map<string, Agent> }).kubesteadAgents ??= new Map<
    string,
    Agent
  >());
  const key = [process.env.SSL_CERT_FILE, process.env.SSL_CERT_DIR, ...ca].join();
  if (!agents.has(key)) agents.set(key, new Agent({ secureContext: trust(ca), keepAlive: true, timeout: IDLE_MS }));
  return agents.get(key)!;
}

export function send(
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
    const connection = { rejectUnauthorized: !access.insecure, agent: access.agent ?? trustingAgent(access.ca) };
    const call = request(
      `${access.endpoint}/api2/json${path}${query}`,
      { method, headers, timeout, ...connection },
      resolve,
    );
    let isAnswered = false;
    call.on("response", () => (isAnswered = true));
    call.on("timeout", () => call.destroy(new Error("timed out")));
    call.on("error", (error: NodeJS.ErrnoException) =>
      // It had closed this one before the request came. Each such failure uses up a connection, so this ends.
      call.reusedSocket && /ECONNRESET|EPIPE/.test(error.code ?? "") && !isAnswered
        ? resolve(send(access, method, path, parameters, timeout))
        : reject(new Error(connectionFix(access.endpoint, error))),
    );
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
