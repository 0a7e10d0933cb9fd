// The usual way: apply for the VMs, install with Ansible, apply again with the token. Nobody pauses in between.
import { dump } from "js-yaml";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generatePrivateKey } from "sshpk";
import { type Lab, run, scratchDirectory, Stack, versions } from "../lab";

const [server, ...agents] = ["192.168.100.10", "192.168.100.20", "192.168.100.21", "192.168.100.22"];

/** Sets the scene, and returns the part that is timed. */
export async function twoPhases({ proxmox, mirror }: Lab): Promise<() => Promise<void>> {
  await proxmox.pvesh("PUT", "/storage/local", { content: "import,snippets" });
  const key = generatePrivateKey("ed25519");
  const release = `${mirror.url}/k3s/${encodeURIComponent(versions.current)}`;
  const stack = await Stack.create({
    project: "test/bench/two-phases",
    settings: { addresses: [server, ...agents], image: mirror.imageUrl, release, key: key.toPublic().toString("ssh") },
    secrets: { apiToken: proxmox.apiToken, hostLogin: proxmox.ssh.privateKey },
    env: { SSL_CERT_FILE: proxmox.caFile },
  });

  const home = scratchDirectory("ansible");
  const [keyFile, tokenFile, inventory] = ["key", "token", "inventory.yaml"].map((name) => join(home, name));
  writeFileSync(keyFile, key.toString("openssh"), { mode: 0o600 });
  const vars = {
    ansible_user: "kubestead",
    ansible_ssh_private_key_file: keyFile,
    ansible_ssh_common_args: `-o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=${home}/known_hosts`,
    release,
    token_file: tokenFile,
  };
  const group = (addresses: string[]): object => ({ hosts: Object.fromEntries(addresses.map((it) => [it, {}])) });
  writeFileSync(inventory, dump({ all: { vars, children: { server: group([server]), agent: group(agents) } } }));

  return async () => {
    await stack.up("--skip-preview").orThrow();
    const playbook = [join(__dirname, "two-phases/playbook.yaml"), "--inventory", inventory];
    const env = { PATH: process.env.PATH, HOME: home, LC_ALL: "C.UTF-8" };
    const { code, stdout, stderr } = await run("ansible-playbook", playbook, { env });
    if (code !== 0) throw new Error(stdout + stderr);
    stack.setSecret("nodeToken", readFileSync(tokenFile, "utf8").trim());
    await stack.up("--skip-preview").orThrow();
  };
}
