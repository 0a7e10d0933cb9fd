import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { createSecureContext } from "node:tls";
import { configuration } from "../provider";

export type Parameters = Record<string, string | number | undefined>;
export type ApiError = Error & { status?: number };

const POLL_MS = 250;

/** Go reads one bundle, and every file in its certificate folders. */
function trustedFiles(): string[] {
  const { SSL_CERT_FILE = "/etc/ssl/certs/ca-certificates.crt", SSL_CERT_DIR = "/etc/ssl/certs" } = process.env;
  const folders = SSL_CERT_DIR.split(":").filter(existsSync);
  const files = [SSL_CERT_FILE, ...folders.flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))];
  return files.filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile());
}

let agent: Agent | undefined;

export async function api<Data>(method: string, path: string, parameters: Parameters | FormData = {}): Promise<Data> {
  agent ??= new Agent({
    keepAlive: true,
    rejectUnauthorized: String(configuration.insecure) !== "true",
    secureContext: createSecureContext({ ca: trustedFiles().map((file) => readFileSync(file)) }),
  });
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  const form = parameters instanceof FormData ? parameters : new URLSearchParams(given as [string, string][]);
  const hasBody = method === "POST" || method === "PUT";
  const body = new Response(hasBody ? form : undefined);
  const headers = { ...Object.fromEntries(body.headers), authorization: `PVEAPIToken=${configuration.apiToken}` };
  const url = new URL(`/api2/json${path}${hasBody ? "" : `?${form}`}`, String(configuration.endpoint));
  const call = request(url, { method, headers, agent }).end(Buffer.from(await body.arrayBuffer()));
  const [response] = (await once(call, "response")) as [IncomingMessage];
  const answer = await text(response);
  if (response.statusCode === 200) return (JSON.parse(answer) as { data: Data }).data;
  const message = `received an HTTP ${response.statusCode} response - Reason: ${response.statusMessage} ${answer}`;
  throw Object.assign(new Error(`${method} ${path}: ${message}`), { status: response.statusCode });
}

/** For `catch`: gives nothing for what Proxmox does not have, and throws any other error. */
export function ifMissing(error: ApiError): undefined {
  if (error.status !== 404 && !error.message.includes("does not exist")) throw error;
  return undefined;
}

/** Asks until there is an answer. Gives none once the time is up. */
export async function poll<Answer>(seconds: number, ask: () => Promise<Answer | false>): Promise<Answer | undefined> {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await setTimeout(POLL_MS)) {
    const answer = await ask();
    if (answer) return answer;
  }
  return undefined;
}

export async function awaitTask(id: string | undefined): Promise<void> {
  if (!id) return;
  const path = `/nodes/${id.split(":")[1]}/tasks/${encodeURIComponent(id)}/status`;
  const exitStatus = await poll(1800, () =>
    api<{ exitstatus?: string }>("GET", path).then(
      ({ exitstatus }) => exitstatus,
      (error: ApiError) => (error.status === 400 ? undefined : Promise.reject(error)),
    ),
  );
  if (!/^(OK|WARNINGS)/.test(exitStatus ?? ""))
    throw new Error(`task "${id}" failed to complete with exit code: ${exitStatus}`);
}

export async function task(method: string, path: string, parameters?: Parameters | FormData): Promise<void> {
  await awaitTask(await api(method, path, parameters));
}

/** A server's error is tried again, and then "already exists" passes for success, whoever's VM that is. */
export async function creationTask(attempts: number, path: string, parameters: Parameters): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const outcome = await api<string>("POST", path, parameters).catch((error: ApiError) => error);
    if (typeof outcome === "string") return awaitTask(outcome);
    if (attempt > 1 && outcome.message.includes("already exists")) return;
    if (attempt >= attempts || (outcome.status ?? 0) < 500) throw outcome;
    await setTimeout(1000);
  }
}
