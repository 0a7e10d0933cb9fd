import { createInterface } from "node:readline";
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
  hostKey: string;
}

export interface RunOptions {
  /** How long to go on dialling. There is always one attempt. */
  patienceSeconds: number;
  /** For a script that has no deadlines of its own. A node that was slow to let us in gets longer. */
  limitSeconds?: number;
  /** Keeps the connection for the next script on that node, or until `hangUp`. */
  staysOpen?: boolean;
  onProgress?: (line: string) => void;
}

/** `isCutOff`: the script did not come to its end, and the machine may be rebooting. */
export type ScriptError = Error & { isCutOff?: boolean };

/** Until a node shows its host key. One that has shown it is alive, and may be busy. */
const DIAL_MS = 5000;
const LOGIN_MS = 30_000;
const REDIAL_MS = 250;
/** From OpenSSH 9.8 on, each failed login costs its address 5 s, and at 15 s sshd shuts that address out. */
const AFTER_REFUSAL_MS = 5000;

export const PLAIN_AGENT_KEYS = "of the agent's keys, only plain ones count: no certificate, and no FIDO key";
/** How many times as long as the login a script may take, when that is more than its limit. */
const LOGINS_PER_SCRIPT = 20;

/** As node/commands.sh has it. A status above 128 stands for a signal. */
const REBOOTING = 75;

/** As step.sh words it. */
const PROGRESS = /^(?!sudo|bash)\S+: /;

/** Runs scripts on nodes. A script goes by stdin, so no error or process list can quote it. */
export class Ssh {
  private bastion?: Promise<ssh2.Client>;
  private readonly open = new Map<string, ssh2.Client>();

  constructor(private readonly settings: SshSettings) {}

  /** Gives what the script printed. */
  async run(target: SshTarget, script: string, options: RunOptions): Promise<string> {
    const began = Date.now();
    const client = this.open.get(target.name) ?? (await this.dial(target, options));
    this.open.delete(target.name);
    const limit =
      options.limitSeconds && Math.max(options.limitSeconds * 1000, (Date.now() - began) * LOGINS_PER_SCRIPT);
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
      channel.end(script);
      const printed = await text(channel.iterator({ destroyOnReturn: false }));
      const status = (await exit) ?? REBOOTING;
      if (status === 0) return printed;
      if (!hasFailed && (status === REBOOTING || status > 128)) throw lost;
      throw new Error(
        report.join("\n") || `${target.name}: a script ended with the status ${status}, and gave no reason`,
      );
    } finally {
      clearTimeout(timer);
      if (options.staysOpen) this.open.set(target.name, client);
      else client.end();
    }
  }

  hangUp(): void {
    for (const client of this.open.values()) client.end();
    this.open.clear();
  }

  close(): void {
    this.hangUp();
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

  private connect(config: ssh2.ConnectConfig, hostKey: string): Promise<ssh2.Client> {
    const client = new ssh2.Client();
    const [type, key] = hostKey.trim().split(" ");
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
          return shown.toString("base64") === key;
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
