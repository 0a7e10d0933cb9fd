// The hosts' SSH keys, so that no machine has to take them on trust later.
import type { Access } from "../../components/hypervisor/proxmox/api/client";
import { interfacesOf, sshAddressIn } from "../../components/hypervisor/proxmox/preflight/survey";
import { fingerprintOf, type HostLogin, isKnown, shownKey } from "./host-login";
import type { StackFile } from "./stack-file";

export async function pinHostKeys(file: StackFile, access: Access, hosts: string[], login?: HostLogin): Promise<void> {
  if (file.get("proxmox.ssh") === false) return;
  for (const host of hosts.filter((it) => !file.has(`proxmox.ssh.hosts.${it}`))) {
    const address = sshAddressIn(await interfacesOf(access, host)) ?? host;
    // The preflight says what to do about one that is out of reach.
    const key = await shownKey(address).catch(() => undefined);
    if (!key) continue;
    if (key !== login?.hostKey && !isKnown(address, key) && !isKnown(host, key))
      console.log(`Pinned the SSH key of ${host} as it shows now: ${fingerprintOf(key)}`);
    file.add(`proxmox.ssh.hosts.${host}.hostKey`, key);
  }
}
