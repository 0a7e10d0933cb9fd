// Hosts, datastores and the network, offered from what Proxmox has.
import { type Access, callApi } from "../../components/hypervisor/proxmox/api/client";
import {
  holdsDisks,
  holdsFiles,
  type Host,
  type Interface,
  interfacesOf,
  isBridge,
  type Storage,
} from "../../components/hypervisor/proxmox/preflight/survey";
import { cidr, ipAddress, isUsable, networkOf } from "../../components/settings/addresses";
import { type Field, line, list, normal, refuse, type Scalar } from "../../components/settings/fields";
import type { Flag } from "./flags";
import type { Interview } from "./interview";
import type { Question } from "./questions";

export interface Infrastructure extends Network {
  hosts: string[];
  diskDatastore: string;
}

interface Network {
  subnet: string;
  gateway: string;
}

export async function chooseInfrastructure(interview: Interview, access: Access): Promise<Infrastructure> {
  const known = await callApi<Host[]>(access, "GET", "/nodes");
  const online = known.flatMap(({ node, status }) => (status === "online" ? node : [])).sort();
  const hosts = await interview.settle("proxmox.hosts", {
    flag: "hosts",
    text: "Hosts to use",
    field: normal(list(among(online)), (names) => (names.length > 0 ? names : refuse("name at least one"))),
    fallback: online.join(","),
  });

  const storages = await onEvery(
    hosts,
    ({ storage }: Storage) => storage,
    async (name) => (await callApi<Storage[]>(access, "GET", `/nodes/${name}/storage`)).filter(({ active }) => active),
  );
  const best = (suits: (storage: Storage) => boolean, score: (storage: Storage) => number): string[] =>
    storages
      .filter(suits)
      .sort((one, other) => score(other) - score(one))
      .map(({ storage }) => storage);
  const forDisks = best(holdsDisks, ({ avail = 0 }) => avail);
  const forFiles = best(
    holdsFiles,
    ({ content, storage }) => 2 * +content.includes("snippets") + +(storage === "local"),
  );
  const diskDatastore = await interview.settle(
    "proxmox.diskDatastore",
    choice("disk-datastore", "Storage for disks", forDisks),
  );
  await interview.settle("proxmox.snippetDatastore", choice("snippet-datastore", "Storage for files", forFiles));
  return { hosts, diskDatastore, ...(await chooseNetwork(interview, access, hosts)) };
}

async function chooseNetwork(interview: Interview, access: Access, hosts: string[]): Promise<Network> {
  const bridges = await onEvery(
    hosts,
    ({ iface }: Interface) => iface,
    async (name) => (await interfacesOf(access, name)).filter(isBridge),
  );
  const names = bridges.sort((one, other) => +!one.gateway - +!other.gateway).map(({ iface }) => iface);
  const chosen = await interview.settle("proxmox.bridge", choice("bridge", "Bridge", names));
  const bridge = bridges.find(({ iface }) => iface === chosen)!;

  const subnet = await interview.settle("network.subnet", {
    flag: "subnet",
    text: "Subnet",
    field: cidr,
    fallback: bridge.cidr && networkOf(bridge.cidr),
  });
  const gateway = await interview.settle("network.gateway", {
    flag: "gateway",
    text: "Gateway",
    field: normal(ipAddress, (address) => (isUsable(subnet, address) ? address : refuse(`give one in ${subnet}`))),
    fallback: bridge.gateway && isUsable(subnet, bridge.gateway) ? bridge.gateway : undefined,
  });
  return { subnet, gateway };
}

/** The first host's items that all the others have too. */
async function onEvery<Item>(
  hosts: string[],
  nameOf: (item: Item) => string,
  itemsOn: (host: string) => Promise<Item[]>,
): Promise<Item[]> {
  const [first = [], ...others] = await Promise.all(hosts.map(itemsOn));
  return first.filter((item) => others.every((items) => items.map(nameOf).includes(nameOf(item))));
}

/** The first choice is the default. */
function choice(flag: Flag, text: string, choices: string[]): Question<string> {
  if (choices.length === 0) {
    throw new Error(`${text}: this token sees none that the hosts have in common; docs/security.md has its role`);
  }
  return {
    flag,
    text: choices.length > 1 ? `${text} (${choices.join(", ")})` : text,
    field: among(choices),
    fallback: choices[0],
  };
}

function among(choices: string[]): Field<string, Scalar> {
  return line((name) => (choices.includes(name) ? name : refuse(`choose from ${choices.join(", ")}`)));
}
