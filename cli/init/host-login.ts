// The SSH login to a Proxmox host. With it, init can make the API token, and has no certificate to ask about.
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { join } from "shlex";
import { Client, type ClientChannel, type ConnectConfig } from "ssh2";
import { parseKey } from "sshpk";
import { knownKeys } from "../../components/hypervisor/proxmox/preflight/known-hosts";
import { password } from "../../components/settings/credentials";
import type { Questions } from "./questions";

async function dial(config: ConnectConfig, hostVerifier: (key: Buffer) => boolean): Promise<Client> {
  const client = new Client();
  client.connect({ ...config, readyTimeout: 15_000, algorithms: { serverHostKey: ["ssh-ed25519"] }, hostVerifier });
  await once(client, "ready").catch((error: Error) => (client.on("error", () => {}).end(), Promise.reject(error)));
  return client;
}

/** The key that a host shows. It sends no login. */
export async function shownKey(host: string): Promise<string> {
  let key = "";
  const failure = await dial({ host, username: "root" }, (shown) => ((key = shown.toString("base64")), false)).catch(
    String,
  );
  if (!key) throw new Error(`${host} does not answer on SSH (${failure as string})`);
  return `ssh-ed25519 ${key}`;
}

export function fingerprintOf(key: string): string {
  return parseKey(key, "ssh").fingerprint("sha256").toString();
}

/** Whether this machine has met the host before. It fails if it has met another under that name. */
export function isKnown(host: string, key: string): boolean {
  const known = knownKeys(host).filter((it) => it.startsWith("ssh-ed25519 "));
  if (known.length === 0 || known.includes(key)) return known.length > 0;
  throw new Error(
    `${host} shows another SSH key than ~/.ssh/known_hosts has; if it was reinstalled, run \`ssh-keygen -R ${host}\``,
  );
}

async function confirmKey(host: string, key: string, questions: Questions): Promise<void> {
  const [fingerprint, expected] = [fingerprintOf(key), questions.flags["host-key"]];
  if (expected !== undefined) {
    if (!expected.includes(fingerprint.replace("SHA256:", "")))
      throw new Error(`${host} shows ${fingerprint}, and not --host-key`);
  } else if (!isKnown(host, key)) {
    console.log(`The fingerprint of the host's SSH key is\n  ${fingerprint}`);
    console.log("Compare it with what `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` prints on the host.");
    if (!questions.interactive) throw new Error("give it as --host-key if the two agree; no login was sent");
    if (!(await questions.confirm("Is it the same?"))) throw new Error("stopped; no login was sent");
  }
}

export class HostLogin {
  private constructor(
    private readonly config: ConnectConfig & { username: string },
    readonly hostKey: string,
  ) {}

  /** By the SSH agent, or else with a password. */
  static async open(host: string, username: string, questions: Questions): Promise<HostLogin> {
    const key = await shownKey(host);
    await confirmKey(host, key, questions);
    const agent = process.env.SSH_AUTH_SOCK;
    const byAgent = new HostLogin({ host, username, agent }, key);
    if (
      agent &&
      (await byAgent.run("true").then(
        () => true,
        () => false,
      ))
    )
      return byAgent;
    const typed = await questions.askSecret(`Password of ${username}@${host}`, password, "PROXMOX_VE_SSH_PASSWORD");
    const byPassword = new HostLogin({ host, username, password: typed }, key);
    await byPassword.run("true");
    return byPassword;
  }

  get user(): string {
    return this.config.username;
  }

  get password(): string | undefined {
    return this.config.password;
  }

  /** Calls the API as root@pam. */
  async pvesh<Data>(
    verb: "get" | "create" | "set",
    path: string,
    parameters: Record<string, string> = {},
  ): Promise<Data> {
    const options = Object.entries({ ...parameters, "output-format": "json" }).flatMap(([name, value]) => [
      `--${name}`,
      value,
    ]);
    const printed = await this.run(
      join([...(this.user === "root" ? [] : ["sudo", "-n"]), "pvesh", verb, path, ...options]),
    );
    return JSON.parse(printed.trim() || "null") as Data;
  }

  private async run(command: string): Promise<string> {
    const { host, username } = this.config;
    const client = await dial(this.config, (shown) => this.hostKey.endsWith(` ${shown.toString("base64")}`)).catch(
      ({ message }: Error) => Promise.reject(new Error(`${host} refuses the SSH login as ${username} (${message})`)),
    );
    try {
      const channel = await promisify<string, ClientChannel>(client.exec.bind(client))(command);
      const [[status], printed, report] = await Promise.all([
        once(channel, "exit") as Promise<[number]>,
        text(channel),
        text(channel.stderr),
      ]);
      if (status !== 0) throw new Error(`${host}: \`${command}\` has failed: ${report.trim()}`);
      return printed;
    } finally {
      client.end();
    }
  }
}
