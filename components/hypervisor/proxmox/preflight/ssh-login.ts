import { createHmac } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { ConnectConfig, ServerHostKeyAlgorithm } from "ssh2";
import type { Problem } from "../../../settings/problems";
import type { Interface, Survey } from "./survey";

/** Tries the login that uploads snippets, at the address that the Proxmox plugin will use. */
export async function sshProblems(
  { proxmox: { ssh }, unborn }: Survey,
  host: string,
  interfaces: Interface[],
): Promise<Problem[]> {
  if (!ssh) return [];
  const { address: given, port = 22, hostKey } = ssh.hosts[host] ?? {};
  const reported = (
    interfaces.find(({ gateway, address }) => gateway && address) ?? interfaces.find(({ address }) => address)
  )?.address;
  const address = given ?? (port === 22 ? reported : undefined) ?? host;
  const hostPath = `proxmox.ssh.hosts.${host}`;

  const name = port === 22 ? address : `[${address}]:${port}`;
  const known = knownKeys(name);
  if (hostKey && !known.includes(hostKey)) {
    if (known.length > 0)
      return [
        { path: `${hostPath}.hostKey`, fix: `~/.ssh/known_hosts has another key for ${name}; remove the wrong one` },
      ];
    // The plugin takes host keys from this file and from nowhere else.
    appendFileSync(knownHostsFile(), `\n${name} ${hostKey}\n`);
  }
  // A run that makes no machine need not wait for a login.
  if (unborn.length === 0) return [];

  const { user: username, privateKey, password } = ssh;
  const agent = privateKey || password ? undefined : process.env.SSH_AUTH_SOCK;
  const setOne = "set proxmox.ssh.privateKey or proxmox.ssh.password with `pulumi config set --secret --path`";
  if (!privateKey && !password && !agent)
    return [{ path: "proxmox.ssh", fix: `there is no SSH agent; start one, or ${setOne}` }];

  const error = await tryLogin(
    { host: address, port, username, privateKey, password, agent },
    hostKey ? [hostKey] : known,
  );
  if (!error) return [];
  if (/authentication|agent/i.test(error.message)) {
    return [
      {
        path: "proxmox.ssh",
        fix: `${host} refuses the SSH login as ${username}; run \`ssh-copy-id ${username}@${address}\`, or ${setOne}`,
      },
    ];
  }
  if (/verification|host key/i.test(error.message)) {
    return [
      {
        path: `${hostPath}.hostKey`,
        fix: `${name} shows another host key than the known one; if the host was reinstalled, run \`ssh-keygen -R ${name}\``,
      },
    ];
  }
  return [
    {
      path: `${hostPath}.address`,
      fix: `SSH to ${address} port ${port} fails (${error.message}); give the address and port that reach the host`,
    },
  ];
}

async function tryLogin(config: ConnectConfig, hostKeys: string[]): Promise<Error | undefined> {
  const { Client } = await import("ssh2");
  const client = new Client();
  const types = hostKeys.map((key) => key.split(" ")[0]!.replace("ssh-rsa", "rsa-sha2-512") as ServerHostKeyAlgorithm);
  const verification = {
    algorithms: { serverHostKey: types },
    hostVerifier: (shown: Buffer): boolean => hostKeys.some((key) => key.endsWith(` ${shown.toString("base64")}`)),
  };
  return new Promise<Error | undefined>((resolve) => {
    client.on("ready", () => resolve(undefined)).on("error", resolve);
    client.connect({ ...config, readyTimeout: 15_000, ...(hostKeys.length > 0 && verification) });
  }).finally(() => client.end());
}

function knownHostsFile(): string {
  const file = join(homedir(), ".ssh", "known_hosts");
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  return file;
}

function knownKeys(name: string): string[] {
  const isFor = (pattern: string): boolean => {
    const [, , salt, hash] = pattern.split("|");
    return salt
      ? createHmac("sha1", Buffer.from(salt, "base64")).update(name).digest("base64") === hash
      : pattern === name;
  };
  return readFileSync(knownHostsFile(), { encoding: "utf8", flag: "a+" })
    .split("\n")
    .map((entry) => entry.trim().split(/\s+/))
    .filter(([patterns = "", type = ""]) => /^(ssh|ecdsa)-/.test(type) && patterns.split(",").some(isFor))
    .map(([, type, blob]) => `${type} ${blob}`);
}
