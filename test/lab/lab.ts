import { load } from "js-yaml";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { rolePrivileges } from "../../components/hypervisor/proxmox/needs";
import { startMirror, type Mirror } from "./mirror";
import { startNetwork } from "./network";
import { cachePath, projectRoot, scratchDirectory } from "./paths";
import { run, waitFor, type Result } from "./process";
import { startProxmox, type Proxmox, type ProxmoxOptions } from "./proxmox";
import { Stack, type StackOptions } from "./stack";

/** The k3s releases that the mirror has. */
export const versions = { previous: "v1.33.7+k3s3", current: "v1.34.3+k3s1", patched: "v1.34.6+k3s1" };

export interface Login {
  address: string;
  user: string;
  privateKey: string;
}

export interface Lab {
  proxmox: Proxmox;
  mirror: Mirror;
  /** A stack file with the lab's version, mirror, image and credentials laid over it, and the options over those. */
  stack(options?: StackOptions): Promise<Stack>;
  /** Runs kubectl with the text of a kubeconfig. */
  kubectl(kubeconfig: string, ...args: string[]): Promise<Result>;
  waitUntilReady(kubeconfig: string, node: string): Promise<void>;
  /** Runs a command through OpenSSH, with this key alone. It accepts any host key. */
  ssh(login: Login, command: string): Promise<Result>;
  /** Every host is lost with its disks. New ones have the same names, and other keys, which these stacks are given. */
  loseSite(...stacks: Stack[]): Promise<void>;
  stop(): Promise<void>;
}

interface StackConfig {
  "kubestead:image"?: { url?: string };
  "kubestead:kubernetes"?: object;
  "kubestead:proxmox"?: { ssh?: false | { user?: string } };
}

/**
 * Starts the router, the mirror and an empty Proxmox, whose token has the documented role, with the privilege for DHCP.
 * One run of run.sh has room for one lab at a time.
 */
export async function startLab(options: ProxmoxOptions = {}): Promise<Lab> {
  const started: { stop(): Promise<void> }[] = [];
  const stop = async (): Promise<void> => {
    for (const part of started.splice(0).reverse()) await part.stop();
  };
  try {
    started.push(await startNetwork());
    const mirror = await startMirror();
    started.push(mirror);
    const privileges = options.privileges ?? rolePrivileges(parseInt(options.version ?? "9"));
    const proxmox = await startProxmox({ ...options, privileges });
    const stack = (given: StackOptions = {}): Promise<Stack> => createStack(lab.proxmox, mirror, given);
    async function loseSite(...stacks: Stack[]): Promise<void> {
      await lab.proxmox.stop();
      lab.proxmox = await startProxmox({ ...options, privileges });
      for (const it of stacks) {
        it.env.SSL_CERT_FILE = lab.proxmox.caFile;
        rmSync(join(it.env.HOME!, ".ssh/known_hosts"), { force: true });
        giveLogins(it, lab.proxmox);
      }
    }
    const lab: Lab = { proxmox, mirror, stack, kubectl, waitUntilReady, ssh, loseSite, stop };
    started.push({ stop: () => lab.proxmox.stop() });
    return lab;
  } catch (error) {
    await stop();
    throw error;
  }
}

export async function withLab<Result>(options: ProxmoxOptions, work: (lab: Lab) => Promise<Result>): Promise<Result> {
  const lab = await startLab(options);
  return work(lab).finally(() => lab.stop());
}

export function kubectlPath(): string {
  return cachePath("kubernetes/1.34.3/bin/kubectl");
}

async function createStack(proxmox: Proxmox, mirror: Mirror, options: StackOptions): Promise<Stack> {
  const { project = ".", file = "Pulumi.london-a.yaml", secrets = {} } = options;
  const original = readConfig(resolve(projectRoot, project, file));
  const stack = await Stack.create({
    ...options,
    secrets: {},
    env: { SSL_CERT_FILE: proxmox.caFile, ...options.env },
    settings: {
      ...(original["kubestead:kubernetes"] && {
        "kubernetes.version": versions.current,
        "kubernetes.mirror": `${mirror.url}/k3s`,
      }),
      ...(original["kubestead:image"]?.url && { "image.url": mirror.imageUrl, "image.checksum": undefined }),
      ...options.settings,
    },
  });

  giveLogins(stack, proxmox, secrets);
  return stack;
}

function giveLogins(stack: Stack, proxmox: Proxmox, secrets: Record<string, string> = {}): void {
  const access = readConfig(join(stack.directory, `Pulumi.${stack.name}.yaml`))["kubestead:proxmox"];
  if (access) stack.setSecret("proxmox.apiToken", proxmox.apiToken);
  if (access && access.ssh !== false) {
    stack.set("proxmox.ssh.user", access.ssh?.user ?? proxmox.ssh.user);
    if (!("proxmox.ssh.password" in secrets)) stack.setSecret("proxmox.ssh.privateKey", proxmox.ssh.privateKey);
  }
  for (const [path, value] of Object.entries(secrets)) stack.setSecret(path, value);
}

function readConfig(file: string): StackConfig {
  return (load(readFileSync(file, "utf8")) as { config?: StackConfig }).config ?? {};
}

function kubectl(kubeconfig: string, ...args: string[]): Promise<Result> {
  const home = scratchDirectory("kubectl");
  const env = { HOME: home, KUBECONFIG: join(home, "config") };
  writeFileSync(env.KUBECONFIG, kubeconfig, { mode: 0o600 });
  return run(kubectlPath(), args, { env });
}

async function waitUntilReady(kubeconfig: string, node: string): Promise<void> {
  const condition = '--output=jsonpath={.status.conditions[?(@.type=="Ready")].status}';
  const ready = async (): Promise<boolean> =>
    (await kubectl(kubeconfig, "get", "node", node, condition)).stdout === "True";
  await waitFor(`${node} to be Ready`, ready, { timeoutMs: 300_000, intervalMs: 1000 });
}

function ssh({ address, user, privateKey }: Login, command: string): Promise<Result> {
  const key = join(scratchDirectory("ssh"), "key");
  writeFileSync(key, `${privateKey.trimEnd()}\n`, { mode: 0o600 });
  const options = [
    ...["BatchMode=yes", "IdentitiesOnly=yes", "ConnectTimeout=10", "LogLevel=error"],
    ...["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"],
  ].flatMap((option) => ["-o", option]);
  return run("ssh", ["-F", "none", ...options, "-i", key, "-l", user, address, command]);
}
