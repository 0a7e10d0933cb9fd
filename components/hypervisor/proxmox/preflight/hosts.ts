import { networkOf } from "../../../settings/addresses";
import { originOf } from "../../../settings/group-settings";
import type { Problem } from "../../../settings/problems";
import { absentHostFix } from "../../control";
import { callApi } from "../api/client";
import { imageDatastore, importsImages, usesSnippets } from "../needs";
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
  type SurveyedMachine,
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
  const { access, settings, inService, machines } = survey;
  const host = hosts.find(({ node }) => node === name);
  if (settings.maintenance.hosts.includes(name)) return [];
  if (!inService.includes(name) || !host) {
    const names = hosts.map(({ node }) => node);
    // For a stack with machines the ledger has refused this, unless the run is a destroy, which goes on.
    const hasMachines = machines.some(({ config }) => config);
    return hasMachines ? [] : [{ path: "proxmox.hosts", value: name, fix: absentHostFix(name, names) }];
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
  const wanted: [path: string, id: string, suits: (storage: Storage) => boolean][] = [];
  if (usesSnippets(settings)) wanted.push(["proxmox.snippetDatastore", proxmox.snippetDatastore, holdsFiles]);
  if (importsImages(settings)) {
    const path = proxmox.imageDatastore ? "proxmox.imageDatastore" : "proxmox.snippetDatastore";
    wanted.push([path, imageDatastore(settings), holdsFiles]);
  }
  for (const machine of groupsOn(machines, host)) {
    const { path, settings } = machine;
    wanted.push([originOf(machine, "diskDatastore"), settings.diskDatastore ?? proxmox.diskDatastore, holdsDisks]);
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

/** One machine of each group that may use the host. */
function groupsOn(machines: SurveyedMachine[], host: string): SurveyedMachine[] {
  return [...new Map(machines.filter(({ hosts }) => hosts.includes(host)).map((it) => [it.path, it])).values()];
}

function* bridgeProblems(
  { settings, proxmox, machines }: Survey,
  host: string,
  interfaces: Interface[],
): Iterable<Problem> {
  const bridges = interfaces.filter(isBridge);
  const plugs = groupsOn(machines, host).flatMap((machine) => {
    const { bridge = proxmox.bridge, mtu = proxmox.mtu } = machine.settings;
    const first = { bridge, mtu, path: originOf(machine, "bridge") };
    return [first, ...machine.cards.map((card, at) => ({ ...card, path: `${machine.path}.networks[${at}].bridge` }))];
  });
  for (const { path, bridge: value, mtu = 0 } of plugs) {
    const found = bridges.find(({ iface }) => iface === value);
    const known = bridges.map(({ iface }) => iface).join(", ") || "none that this token sees";
    const most = Number(found?.mtu ?? 1500);
    if (!found) {
      const fix = `${host} has no such bridge; it has ${known}. A vnet shows only with SDN.Use on /sdn/zones/<its zone>`;
      yield { path, value, fix };
    } else if (mtu > most && found.type !== "vnet") {
      // With no MTU of its own, a bridge may have taken that of its port.
      const fix = `its MTU on ${host} is ${most}, and Proxmox starts no VM with a card of ${mtu} there; raise that first`;
      yield { path, value, warning: found.mtu === undefined, fix };
    }
  }
  const bridge = bridges.find(({ iface }) => iface === proxmox.bridge);
  const subnet = settings.network?.subnet;
  if (subnet && bridge?.cidr && !proxmox.vlan && networkOf(bridge.cidr) !== subnet) {
    const fix = `${bridge.iface} on ${host} is in ${networkOf(bridge.cidr)}; use that subnet, unless the bridge carries both`;
    yield { path: "network.subnet", value: subnet, warning: true, fix };
  }
}
