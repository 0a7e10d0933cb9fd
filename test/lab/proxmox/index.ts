import { Datacenter, type DatacenterOptions } from "./datacenter";
import { allPrivileges } from "./privileges";
import { Proxmox } from "./proxmox";

export type { HostFile, Proxmox } from "./proxmox";
export type { Vm } from "./vm/vm";

export interface ProxmoxOptions extends DatacenterOptions {
  /** Hosts that belong to the cluster, but are switched off. */
  offline?: string[];
  /** What `apiToken` may do, granted on `/`. Default: everything. */
  privileges?: string[];
}

/** Starts a double of a freshly installed Proxmox VE cluster: on each host the HTTPS API and a real sshd. */
export async function startProxmox(options: ProxmoxOptions = {}): Promise<Proxmox> {
  const datacenter = new Datacenter(options);
  const proxmox = new Proxmox(datacenter);
  await proxmox.createToken(options.privileges ?? allPrivileges(datacenter.version));
  try {
    for (const { name } of datacenter.hosts) if (!options.offline?.includes(name)) await proxmox.startHost(name);
  } catch (error) {
    await proxmox.stop();
    throw error;
  }
  return proxmox;
}
