import { networkOf } from "../../../settings/addresses";
import type { Problem } from "../../../settings/problems";
import { absentHostFix } from "../../control";
import { callApi } from "../api";
import { imageDatastore, usesSnippets } from "../needs";
import { roomProblems } from "./room";
import { sshProblems } from "./ssh-login";
import {
  holdsDisks,
  holdsFiles,
  type Host,
  type Interface,
  interfacesOf,
  isBridge,
  type Storage,
  type Survey,
  unanswered,
} from "./survey";

export async function hostProblems(survey: Survey): Promise<Problem[]> {
  const hosts = await callApi<Host[]>(survey.access, "GET", "/nodes");
  const found = await Promise.all(
    survey.proxmox.hosts.map((name) => problemsOn(survey, name, hosts).catch(unanswered)),
  );
  return found.flat();
}

async function problemsOn(survey: Survey, name: string, hosts: Host[]): Promise<Problem[]> {
  const { access, settings, inService, clusterId } = survey;
  const host = hosts.find(({ node }) => node === name);
  if (settings.maintenance.hosts.includes(name)) return [];
  if (!inService.includes(name) || !host) {
    const names = hosts.map(({ node }) => node);
    // In a run the ledger has refused this, unless the run is a destroy, which goes on.
    return clusterId ? [] : [{ path: "proxmox.hosts", value: name, fix: absentHostFix(name, names) }];
  }
  const [storages, interfaces] = await Promise.all([
    callApi<Storage[]>(access, "GET", `/nodes/${name}/storage`),
    interfacesOf(access, name),
  ]);
  return [
    ...storageProblems(survey, name, storages),
    ...bridgeProblems(survey, name, interfaces),
    ...roomProblems(survey, host, storages),
    ...(usesSnippets(settings) ? await sshProblems(survey, name, interfaces).catch(unanswered) : []),
  ];
}

function* storageProblems(
  { settings, proxmox, machines }: Survey,
  host: string,
  storages: Storage[],
): Iterable<Problem> {
  const wanted: [path: string, id: string, suits: (storage: Storage) => boolean][] = [
    ["proxmox.diskDatastore", proxmox.diskDatastore, holdsDisks],
  ];
  if (usesSnippets(settings)) wanted.push(["proxmox.snippetDatastore", proxmox.snippetDatastore, holdsFiles]);
  if (!settings.image.template) {
    const path = proxmox.imageDatastore ? "proxmox.imageDatastore" : "proxmox.snippetDatastore";
    wanted.push([path, imageDatastore(settings), holdsFiles]);
  }
  for (const { path, settings } of machines.filter(({ hosts }) => hosts.includes(host))) {
    for (const { datastore } of settings.extraDisks)
      if (datastore) wanted.push([`${path}.extraDisks`, datastore, holdsDisks]);
  }
  for (const [path, value, suits] of wanted) {
    const usable = storages.filter((storage) => storage.active && suits(storage)).map(({ storage }) => storage);
    if (usable.includes(value)) continue;
    const kind = suits === holdsDisks ? "disks" : "files";
    yield {
      path,
      value,
      fix: `${host} has no such storage for ${kind}; it has ${usable.join(", ") || "none that this token sees"}`,
    };
  }
}

function* bridgeProblems({ settings, proxmox }: Survey, host: string, interfaces: Interface[]): Iterable<Problem> {
  const bridges = interfaces.filter(isBridge);
  const bridge = bridges.find(({ iface }) => iface === proxmox.bridge);
  if (!bridge) {
    const known = bridges.map(({ iface }) => iface).join(", ") || "none that this token sees";
    const fix = `${host} has no such bridge; it has ${known}. A vnet shows only with SDN.Use on /sdn/zones/<its zone>`;
    yield { path: "proxmox.bridge", value: proxmox.bridge, fix };
  }
  const subnet = settings.network?.subnet;
  if (subnet && bridge?.cidr && !proxmox.vlan && networkOf(bridge.cidr) !== subnet) {
    const fix = `${bridge.iface} on ${host} is in ${networkOf(bridge.cidr)}; use that subnet, unless the bridge carries both`;
    yield { path: "network.subnet", value: subnet, warning: true, fix };
  }
}
