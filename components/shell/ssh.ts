import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import * as ssh2 from "ssh2";
import type { Settings } from "../settings/schema";

/** What logging in to any node of a cluster takes. */
export interface SshSettings {
  user: string;
  /** Tried in turn: during a rotation, a node may take only one of them. */
  privateKeys: string[];
  bastion?: Settings["bastion"];
  /** The command that reads a script from stdin, and runs it as root. */
  shell: string;
}

export interface SshTarget {
  name: string;
  address: string;
  /** Or what takes any ed25519 key on trust, and is told it. */
  hostKey: string | ((shown: string) => void);
}

export interface RunOptions {
  /** How long to go on dialling. There is always one attempt. */
  patienceSeconds: number;
  /** For a script that has no deadlines of its own. A node that was slow to let us in gets longer. */
  limitSeconds?: number;
  onProgress?: (line: string) => void;
  /** It follows the script, whose last line has to read all of it. */
  input?: Readable;
}

/** `isCutOff`: the script did not come to its end, and the machine may be rebooting. */
export type ScriptError = Error & { isCutOff?: boolean };

/** Until a node shows its host key. One that has shown it is alive, and may be busy. */
const DIAL_MS = 5000;
const LOGIN_MS = 30_000;
const REDIAL_MS = 250;
/** A connection serves the next script too. After longer than this, its machine may have died without a word. */
const IDLE_MS = 2000;
/** From OpenSSH 9.8 on, each failed login costs its address 5 s, and at 15 s sshd shuts that address out. */
const AFTER_REFUSAL_MS = 5000;

export const PLAIN_AGENT_KEYS = "of the agent's keys, only plain ones count: no certificate, and no FIDO key";
/** How many times as long as the login a script may take, when that is more than its limit. */
const LOGINS_PER_SCRIPT = 20;

/** As guest/commands.sh has it. A status above 128 stands for a signal. */
const REBOOTING = 75;

/** As step.sh words it. */
const PROGRESS = /^(?!sudo|bash)\S+: /;

/** Runs scripts on nodes. A script goes by stdin, so no error or process list can quote it. */
export class Ssh {
  private bastion?: Promise<ssh2.Client>;
  private readonly idle = new Map<string, { client: ssh2.Client; timer: NodeJS.Timeout }>();
  /** A node that was slow to let us in is still slow when its connection is used again. */
  private readonly loginMs = new WeakMap<ssh2.Client, number>();
  private isClosed = false;

  constructor(private readonly settings: SshSettings) {}

  /** Gives what the script printed. */
  async run(target: SshTarget, script: string, options: RunOptions): Promise<string> {
    const began = Date.now();
    const client = this.takeIdle(target.name) ?? (await this.dial(target, options));
    if (!this.loginMs.has(client)) this.loginMs.set(client, Date.now() - began);
    let isSound = false;
    const limit =
      options.limitSeconds && Math.max(options.limitSeconds * 1000, this.loginMs.get(client)! * LOGINS_PER_SCRIPT);
    const timer = limit && setTimeout(() => client.destroy(), limit);
    const lost = Object.assign(new Error(`${target.name}: the connection to ${target.address} was lost`), {
      isCutOff: true,
    });
    try {
      const channel = await promisify<string, ssh2.ClientChannel>(client.exec.bind(client))(this.settings.shell).catch(
        () => Promise.reject(lost),
      );
      const exit = new Promise<number | undefined>((resolve) => channel.on("close", resolve));
      const report: string[] = [];
      let hasFailed = false;
      createInterface(channel.stderr).on("line", (line) => {
        hasFailed ||= line.includes(": failed while ");
        if (hasFailed || !PROGRESS.test(line)) report.push(line);
        else options.onProgress?.(line);
      });
      channel.write(script);
      (options.input ?? Readable.from([])).on("error", () => client.destroy()).pipe(channel);
      const printed = await text(channel.iterator({ destroyOnReturn: false }));
      const status = (await exit) ?? REBOOTING;
      isSound = status === 0;
      if (isSound) return printed;
      if (!hasFailed && (status === REBOOTING || status > 128)) throw lost;
      throw new Error(
        report.join("\n") || `${target.name}: a script ended with the status ${status}, and gave no reason`,
      );
    } finally {
      clearTimeout(timer);
      if (isSound && !this.isClosed) this.keepIdle(target.name, client);
      else client.end();
    }
  }

  /** The one login that is taken on trust. It carries no secret. */
  async learnHostKey(name: string, address: string, options: RunOptions): Promise<string> {
    let learned = "";
    (await this.dial({ name, address, hostKey: (shown) => void (learned = shown) }, options)).end();
    return learned;
  }

  hangUp(name: string): void {
    this.takeIdle(name)?.end();
  }

  private keepIdle(name: string, client: ssh2.Client): void {
    this.hangUp(name);
    this.idle.set(name, { client, timer: setTimeout(() => this.hangUp(name), IDLE_MS) });
  }

  private takeIdle(name: string): ssh2.Client | undefined {
    const { client, timer } = this.idle.get(name) ?? {};
    clearTimeout(timer);
    this.idle.delete(name);
    return client;
  }

  close(): void {
    this.isClosed = true;
    for (const name of this.idle.keys()) this.hangUp(name);
    this.bastion?.then((client) => client.end()).catch(() => {});
  }

  /** The caller ends the connection. */
  async dial({ name, address, hostKey }: SshTarget, options: RunOptions): Promise<ssh2.Client> {
    const deadline = Date.now() + options.patienceSeconds * 1000;
    const { user: username, privateKeys } = this.settings;
    const authHandler = privateKeys.map((key) => ({ type: "publickey" as const, username, key }));
    let refusal: string | undefined;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.connect(
          { host: address, sock: await this.tunnelTo(address), username, authHandler },
          hostKey,
        );
      } catch (error) {
        const { message } = error as Error;
        // During a penalty sshd only hangs up, which must not hide what earned it.
        refusal = refusalIn(address, message) ?? refusal;
        if (Date.now() >= deadline)
          throw new Error(`${name}: ${refusal ?? `${address} does not answer on SSH (${message})`}`);
        if (attempt === 1) options.onProgress?.(`${name}: waiting for SSH`);
        const isRefused = /authentication|verification failed/.test(message);
        await sleep(isRefused ? Math.min(AFTER_REFUSAL_MS, deadline - Date.now()) : REDIAL_MS);
      }
    }
  }

  /** All tunnels share one connection, since sshd drops logins once ten are pending. */
  private async tunnelTo(address: string): Promise<ssh2.ClientChannel | undefined> {
    if (!this.settings.bastion) return undefined;
    const { host, port, user, privateKey, hostKey } = this.settings.bastion;
    const login = { host, port, username: user, privateKey, agent: privateKey ? undefined : process.env.SSH_AUTH_SOCK };
    const forget = (): void => void (this.bastion = undefined);
    const bastion = await (this.bastion ??= this.connect(login, hostKey).then(
      (client) => client.on("close", forget),
      ({ message }: Error) => {
        forget();
        const hint = !privateKey && message.includes("authentication") ? `; ${PLAIN_AGENT_KEYS}` : "";
        throw new Error(`the bastion ${host}: ${message}${hint}`);
      },
    ));
    const tunnel = promisify(bastion.forwardOut.bind(bastion))("127.0.0.1", 0, address, 22);
    return Promise.race([tunnel, sleep(DIAL_MS).then(() => Promise.reject(new Error("timed out")))]);
  }

  private connect(config: ssh2.ConnectConfig, hostKey: SshTarget["hostKey"]): Promise<ssh2.Client> {
    const client = new ssh2.Client();
    const [type, key] = typeof hostKey === "string" ? hostKey.trim().split(" ") : ["ssh-ed25519"];
    return new Promise((resolve, reject) => {
      const silence = setTimeout(() => {
        reject(new Error("timed out"));
        client.destroy();
      }, DIAL_MS).unref();
      client.on("ready", () => resolve(client.setNoDelay(true))).on("error", reject);
      client.on("close", () => reject(new Error("the connection was closed")));
      client.connect({
        ...config,
        readyTimeout: LOGIN_MS,
        keepaliveInterval: 15_000,
        keepaliveCountMax: 8,
        algorithms: { serverHostKey: [type!.replace("ssh-rsa", "rsa-sha2-512") as ssh2.ServerHostKeyAlgorithm] },
        hostVerifier: (shown: Buffer) => {
          clearTimeout(silence);
          if (typeof hostKey === "string") return shown.toString("base64") === key;
          hostKey(`${type} ${shown.toString("base64")}`);
          return true;
        },
      });
    });
  }
}

function refusalIn(address: string, message: string): string | undefined {
  if (message.startsWith("the bastion")) return `${address} is out of reach (${message})`;
  if (message.includes("verification failed")) return `host key mismatch; another machine may answer at ${address}`;
  return message.includes("authentication") ? `${address} refuses the stack's SSH key; check guest.user` : undefined;
}
