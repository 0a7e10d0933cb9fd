import { yaml } from "../../../cloudinit/yaml";
import { prefixLength } from "../../settings/addresses";
import type { Settings } from "../../settings/schema";

export interface Seed {
  settings: Settings;
  keys: string[];
  cloudConfig: string;
  /** Absent from a template's seed, whose clones are told their names another way. */
  machine?: { name: string; mac: string; address?: string };
}

/** The four files of cloud-init's NoCloud disk, as a flat list of names and contents. */
export function seedFiles({ settings, keys, cloudConfig, machine }: Seed): string[] {
  const { user, passwordHash } = settings.guest;
  const login = {
    user: { name: user, ...(passwordHash && { hashed_passwd: passwordHash, lock_passwd: false }) },
    ssh_authorized_keys: keys,
    disable_root: user !== "root",
    manage_etc_hosts: true,
  };
  return Object.entries({
    "meta-data": yaml(machine ? { "instance-id": machine.name, "local-hostname": machine.name } : {}),
    "user-data": `#cloud-config\n${yaml(login)}`,
    "vendor-data": cloudConfig,
    "network-config": yaml({ version: 2, ethernets: { eth0: ethernet(settings, machine) } }),
  }).flat();
}

function ethernet({ network }: Settings, machine: Seed["machine"]): object {
  const card = machine ? { match: { macaddress: machine.mac }, "set-name": "eth0" } : { match: { name: "e*" } };
  const search = network?.searchDomains;
  const nameservers = (addresses: string[]): object =>
    addresses.length > 0 || search ? { nameservers: { addresses, search } } : {};
  // Known to the DHCP server by its MAC address, a rebuilt machine gets its old lease.
  if (!machine?.address || !network)
    return { ...card, dhcp4: true, "dhcp-identifier": "mac", ...nameservers(network?.dns ?? []) };
  return {
    ...card,
    addresses: [`${machine.address}/${prefixLength(network.subnet)}`],
    routes: [{ to: "0.0.0.0/0", via: network.gateway }],
    ...nameservers(network.dns.length > 0 ? network.dns : [network.gateway]),
  };
}
