import { once } from "node:events";
import { connect } from "node:net";
import type { ConnectConfig, ServerHostKeyAlgorithm } from "ssh2";
import type { Problem } from "../../../settings/problems";
import type { ProxmoxSettings } from "../../../settings/proxmox";
import { STALE_AGENT } from "../../../settings/rules/local";
import { PLAIN_AGENT_KEYS } from "../../../shell/ssh";
import { knownKeys, rememberKey } from "./known-hosts";
import { type Interface, sshAddressIn, type Survey } from "./survey";

type Ssh = Exclude<ProxmoxSettings["ssh"], false>;

const SET_ONE = "set proxmox.ssh.privateKey or proxmox.ssh.password with `pulumi config set --secret --path`";

/** Tries the login that uploads snippets, at the address that the Proxmox plugin will use. */
export async function sshProblems(survey: Survey, host: string, interfaces: Interface[]): Promise<Problem[]> {
  const { ssh } = survey.proxmox;
  if (!ssh) return [];
  const { address: given, port = 22, hostKey } = ssh.hosts[host] ?? {};
  const address = given ?? (port === 22 ? sshAddressIn(interfaces) : undefined) ?? host;
  // A run that makes no machine may upload nothing. But a pin that has not been proven would leave the plugin trusting.
  const known = knownKeys(knownAs(address, port));
  const pins = hostKey
    ? [hostKey]
    : known.length > 0
      ? []
      : namesOf(survey, host).flatMap((it) => knownKeys(knownAs(it, port)));
  const isPinNew = pins.some((key) => !known.includes(key));
  const mustWork = survey.toCreate.length > 0 || isPinNew;
  if (!ssh.privateKey && !ssh.password && !process.env.SSH_AUTH_SOCK) {
    return [{ path: "proxmox.ssh", warning: !mustWork, fix: `there is no SSH agent; start one, or ${SET_ONE}` }];
  }
  const problem = mustWork && (await loginProblem(ssh, host, { address, port, pins }));
  return problem ? [problem] : [];
}

/** What people log in to it by. The plugin looks a key up by the address alone. */
function namesOf({ proxmox }: Survey, host: string): string[] {
  const ofEndpoints = proxmox.endpoint.map((endpoint) => new URL(endpoint).hostname);
  return [host, ...ofEndpoints.filter((name) => proxmox.hosts.length === 1 || name.startsWith(`${host}.`))];
}

/** The command plugin dials the SSH agent before every step on a node, even though it has a key. */
export async function agentProblems({ machines, toCreate }: Survey): Promise<Problem[]> {
  const path = process.env.SSH_AUTH_SOCK;
  if (!path || machines.every(({ role }) => role === "template")) return [];
  const socket = connect({ path });
  const answers = await once(socket, "connect").then(Boolean, () => false);
  socket.destroy();
  return answers ? [] : [{ ...STALE_AGENT, warning: toCreate.every(({ role }) => role === "template") }];
}

function knownAs(address: string, port: number): string {
  return port === 22 ? address : `[${address}]:${port}`;
}

async function loginProblem(
  ssh: Ssh,
  host: string,
  { address, port, pins }: { address: string; port: number; pins: string[] },
): Promise<Problem | undefined> {
  const { user: username, privateKey, password } = ssh;
  const agent = privateKey || password ? undefined : process.env.SSH_AUTH_SOCK;
  const hostPath = `proxmox.ssh.hosts.${host}`;
  const name = knownAs(address, port);
  const pinned = ssh.hosts[host]?.hostKey;
  const known = knownKeys(name);
  const forget = `run \`ssh-keygen -R '${known.length > 0 ? name : knownAs(host, port)}'\``;
  const login = { host: address, port, username, privateKey, password, agent };
  const error = await tryLogin(login, pins.length > 0 ? pins : known);

  if (!error) {
    const fresh = [...new Set(pins)].filter((key) => !known.includes(key));
    if (fresh.some((pin) => known.some((key) => typeOf(key) === typeOf(pin))))
      return { path: `${hostPath}.hostKey`, fix: `~/.ssh/known_hosts has an older key for ${name}; ${forget}` };
    for (const key of fresh) rememberKey(name, key);
    return undefined;
  }
  if (/authentication|agent/i.test(error.message)) {
    const fix = password
      ? "check proxmox.ssh.password, and that its sshd allows passwords"
      : privateKey
        ? "add the public half of proxmox.ssh.privateKey to that user's authorized_keys"
        : `${PLAIN_AGENT_KEYS}; check \`ssh-add -l\` and run \`ssh-copy-id ${username}@${address}\`, or ${SET_ONE}`;
    return { path: "proxmox.ssh", fix: `${host} refuses the SSH login as ${username}; ${fix}` };
  }
  if (/verification|host key/i.test(error.message)) {
    const fix = pinned
      ? "the pinned one; compare it with /etc/ssh/ssh_host_ed25519_key.pub on the host"
      : `the one in ~/.ssh/known_hosts; if the host was reinstalled, ${forget}`;
    return { path: `${hostPath}.hostKey`, fix: `${name} shows another host key than ${fix}` };
  }
  const fix = `SSH to ${address} port ${port} fails (${error.message}); give the address and port that reach the host`;
  return { path: `${hostPath}.address`, fix };
}

function typeOf(key: string): string {
  return key.split(" ")[0]!;
}

async function tryLogin(config: ConnectConfig, hostKeys: string[]): Promise<Error | undefined> {
  const { Client } = await import("ssh2");
  const client = new Client();
  const types = hostKeys.map((key) => typeOf(key).replace("ssh-rsa", "rsa-sha2-512") as ServerHostKeyAlgorithm);
  const verification = {
    algorithms: { serverHostKey: types },
    hostVerifier: (shown: Buffer): boolean => hostKeys.some((key) => key.endsWith(` ${shown.toString("base64")}`)),
  };
  return new Promise<Error | undefined>((resolve) => {
    client.on("ready", () => resolve(undefined)).on("error", resolve);
    client.on("close", () => resolve(new Error("the host closed the connection")));
    client.connect({ ...config, readyTimeout: 15_000, ...(hostKeys.length > 0 && verification) });
  }).finally(() => client.end());
}
