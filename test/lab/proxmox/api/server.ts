import { once } from "node:events";
import { writeFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import type { Socket } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { scratchDirectory } from "../../paths";
import type { Datacenter, Host } from "../datacenter";
import { ApiError, messageOf } from "./errors";
import type { Dispatch, Parameters } from "./router";

export interface LoggedRequest {
  at: number;
  user?: string;
  method: string;
  path: string;
  parameters: Parameters;
  status: number;
  error?: string;
}

const prefix = "/api2/json";
const IDLE_MS = 5000;

/** Serves the API on the host's port 8006, and returns the function that stops it. */
export async function serveApi(datacenter: Datacenter, host: Host, dispatch: Dispatch): Promise<() => void> {
  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "GET", url = "/" } = request;
    const entry: LoggedRequest = { at: Date.now(), method, path: url, parameters: {}, status: 200 };
    datacenter.requests.push(entry);
    try {
      const { pathname, searchParams } = new URL(url, "https://host");
      if (!pathname.startsWith(`${prefix}/`)) throw new ApiError(501, `no such file '${pathname}'`);
      entry.path = decodeURIComponent(pathname.slice(prefix.length)).replace(/\/+/g, "/");
      entry.parameters = { ...fromForm(searchParams), ...(await readBody(request)) };
      entry.user = datacenter.access.authenticate(request.headers.authorization);
      const data = await dispatch(entry.user, method, entry.path, entry.parameters);
      send(response, 200, "OK", { data: data ?? null });
    } catch (error) {
      const { status, message, errors } = error instanceof ApiError ? error : new ApiError(500, messageOf(error));
      entry.status = status;
      entry.error = errors ? `${message} ${JSON.stringify(errors)}` : message;
      // The proxy's own refusals have no body: the reason is only in the status line.
      const bare = status === 401 || status === 595;
      send(response, status, message, bare ? undefined : { data: null, message: `${message}\n`, errors });
    }
  }

  const server = createServer(host.certificate, (request, response) => {
    if (!datacenter.faults.keepsIdleConnections) response.on("finish", () => closeWhenIdle(request.socket));
    void answer(request, response);
  });
  // Node's own timer would be announced in a header, and Proxmox's is not.
  server.keepAliveTimeout = 0;
  await once(server.listen(8006, host.address), "listening");
  return () => {
    server.close();
    server.closeAllConnections();
  };
}

function closeWhenIdle(socket: Socket): void {
  const { bytesRead } = socket;
  // A test may have blocked this process, so a request that came in time is read first.
  setTimeout(() => setImmediate(() => socket.bytesRead === bytesRead && socket.destroy()), IDLE_MS).unref();
}

async function readBody(request: IncomingMessage): Promise<Parameters> {
  if (request.headers["transfer-encoding"]) throw new ApiError(501, "chunked transfer encoding not supported");
  const bytes = await buffer(request);
  const body = bytes.toString();
  if (body === "") return {};
  if (request.method !== "POST" && request.method !== "PUT") {
    throw new ApiError(501, `Unexpected content for method '${request.method}'`);
  }
  const type = request.headers["content-type"] ?? "application/x-www-form-urlencoded";
  if (type.startsWith("application/x-www-form-urlencoded")) return fromForm(new URLSearchParams(body));
  if (type.startsWith("multipart/form-data"))
    return fromUpload(new Response(bytes, { headers: { "content-type": type } }));
  if (!type.startsWith("application/json")) throw new ApiError(506, `upload 'Content-Type '${type}' not implemented`);
  return Object.fromEntries(Object.entries(JSON.parse(body) as object).map(([key, value]) => [key, String(value)]));
}

function fromForm(form: URLSearchParams): Parameters {
  return Object.fromEntries([...form.keys()].map((key) => [key, form.getAll(key).join(",")]));
}

/** As Proxmox's proxy does, it keeps the uploaded file on disk and passes on its path. */
async function fromUpload(body: Response): Promise<Parameters> {
  const parameters: Parameters = {};
  for (const [key, value] of await body.formData()) {
    parameters[key] = typeof value === "string" ? value : value.name;
    if (typeof value === "string") continue;
    parameters.tmpfilename = join(scratchDirectory("upload"), "file");
    writeFileSync(parameters.tmpfilename, Buffer.from(await value.arrayBuffer()));
  }
  return parameters;
}

function send(response: ServerResponse, status: number, reason: string, body?: object): void {
  response.statusCode = status;
  response.statusMessage = reason.replace(/\n.*/s, "").replace(/[^ -~]/g, "?");
  if (body) response.setHeader("content-type", "application/json;charset=UTF-8");
  response.end(body && JSON.stringify(body));
}
