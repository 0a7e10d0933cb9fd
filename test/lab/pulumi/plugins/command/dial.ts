// Opens SSH connections with the real plugin's retry budget, and its words for each failure.
import { once } from "node:events";
import { connect, isIPv6 } from "node:net";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Client, type ConnectConfig, type ServerHostKeyAlgorithm, utils } from "ssh2";
import type { Context } from "../provider";

/** The SDK fills in the fields that are not optional here. */
export interface Connection {
  host: string;
  port: number;
  user: string;
  dialErrorLimit: number;
  perDialTimeout: number;
  password?: string;
  privateKey?: string;
  privateKeyPassword?: string;
  agentSocketPath?: string;
  hostKey?: string;
  proxy?: Connection;
}

const SOCKET_ERRORS: Record<string, string> = {
  ECONNREFUSED: "connect: connection refused",
  EHOSTUNREACH: "connect: no route to host",
  ENETUNREACH: "connect: network is unreachable",
  ENOENT: "connect: no such file or directory",
  ENOTFOUND: "no such host",
  ABORT_ERR: "i/o timeout",
};

async function openSocket(target: { host: string; port: number } | { path: string }, seconds: number): Promise<Duplex> {
  const socket = connect({ ...target, noDelay: true });
  try {
    await once(socket, "connect", { signal: seconds > 0 ? AbortSignal.timeout(seconds * 1000) : undefined });
    return socket;
  } catch (error) {
    socket.destroy();
    const { code = "", message } = error as NodeJS.ErrnoException;
    const address =
      "path" in target
        ? `unix ${target.path}`
        : `tcp ${isIPv6(target.host) ? `[${target.host}]` : target.host}:${target.port}`;
    throw new Error(`dial ${address}: ${SOCKET_ERRORS[code] ?? message}`);
  }
}

/** What is wrong here fails at once, before any dial. */
async function clientConfig(connection: Connection): Promise<ConnectConfig> {
  const { user, password, privateKey, privateKeyPassword: passphrase, hostKey } = connection;
  const agent = connection.agentSocketPath ?? (process.env.SSH_AUTH_SOCK || undefined);
  // `perDialTimeout` covers only the TCP connection: a handshake may take for ever.
  const config: ConnectConfig = { username: user, password, privateKey, passphrase, agent, readyTimeout: 0 };
  config.tryKeyboard = password !== undefined;

  if (hostKey !== undefined) {
    const pinned = utils.parseKey(hostKey.trim());
    if (pinned instanceof Error) throw new Error("failed to parse host key: ssh: no key found");
    config.algorithms = { serverHostKey: [pinned.type as ServerHostKeyAlgorithm] };
    config.hostVerifier = (offered: Buffer): boolean => offered.equals(pinned.getPublicSSH());
  }
  if (privateKey !== undefined) {
    const key = utils.parseKey(privateKey, passphrase);
    if (key instanceof Error || !key.isPrivateKey()) throw new Error("ssh: no key found");
  }
  if (agent !== undefined) (await openSocket({ path: agent }, 0)).destroy();
  return config;
}

function handshake(sock: Duplex, config: ConnectConfig): Promise<Client> {
  return new Promise((resolve, reject) => {
    const fail = (reason: string): void => {
      reject(new Error(`ssh: handshake failed: ${reason}`));
      sock.destroy();
    };
    const client = new Client();
    client
      .on("ready", () => resolve(client))
      .on("keyboard-interactive", (_name, _text, _language, prompts, answer) =>
        answer(prompts.map(() => config.password ?? "")),
      )
      .on("close", () => fail("EOF"))
      .on("error", ({ level, message }) => {
        if (level === "agent") return; // The next method is tried.
        if (level === "client-authentication") return fail("ssh: unable to authenticate, no supported methods remain");
        fail(message.includes("verification failed") ? "ssh: host key mismatch" : message);
      })
      .connect({ ...config, sock });
  });
}

/** Every error is retried, a wrong key too. A limit of 10 means 11 attempts, and -1 no limit. */
async function retry<T>(label: string, limit: number, context: Context, attempt: () => Promise<T>): Promise<T> {
  for (let dials = 1, pause = 100; ; dials++) {
    try {
      return await attempt();
    } catch (error) {
      if (limit >= 0 && dials > limit)
        throw new Error(`after ${dials - 1} failed attempts: ${(error as Error).message}`);
    }
    context.log("status", `${label} ${dials}/${limit < 0 ? "inf" : limit} failed: retrying`);
    pause = Math.min(pause * 1.5, 5000);
    await sleep(pause, undefined, { signal: context.signal });
  }
}

function dialDirect(label: string, connection: Connection, config: ConnectConfig, context: Context): Promise<Client> {
  const { host, port, dialErrorLimit, perDialTimeout } = connection;
  return retry(label, dialErrorLimit, context, async () =>
    handshake(await openSocket({ host, port }, perDialTimeout), config),
  );
}

export async function dial(connection: Connection, context: Context): Promise<Client> {
  const { host, port, dialErrorLimit, proxy } = connection;
  const config = await clientConfig(connection);
  if (!proxy) return dialDirect("Dial", connection, config, context);
  try {
    const hop = await dialDirect("Dial proxy", proxy, await clientConfig(proxy), context);
    const forward = promisify(hop.forwardOut.bind(hop));
    const tunnel = await retry("Dial from proxy", dialErrorLimit, context, () => forward("0.0.0.0", 0, host, port));
    // Every handshake uses this one tunnel, so the first refused login is final.
    let attempts = 0;
    const client = await retry("Dial", dialErrorLimit, context, () =>
      attempts++ === 0 ? handshake(tunnel, config) : Promise.reject(new Error("ssh: handshake failed: EOF")),
    );
    return client.on("close", () => hop.end());
  } catch (error) {
    throw new Error(`proxy: ${(error as Error).message}`);
  }
}
