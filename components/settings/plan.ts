import { createHash } from "node:crypto";
import { addressAfter, DHCP, withoutPrefix } from "./addresses";
import type { CardSettings } from "./devices";
import { libvirtHost } from "./libvirt";
import type { ControlPlaneSettings, MachineSettings, WorkerPoolSettings } from "./machines";
import type { Settings } from "./schema";
import { REGION, ZONE, zoneOf } from "./zones";

export const SERVERS = "server";
const TEMPLATE_ID_STRIDE = 1000;

export interface PlannedMachine {
  /** Permanent: it names the machine's resources. */
  key: string;
  /** The settings that it comes from, such as `workers.general`. */
  path: string;
  role: "server" | "worker" | "template";
  name: string;
  vmId: number;
  /** Absent with DHCP. */
  address?: string;
  /** Its further cards, each with its own address. */
  cards: CardSettings[];
  /** The hosts that it may be placed on. */
  hosts: string[];
  settings: MachineSettings;
}

export interface MachinePlan {
  servers: PlannedMachine[];
  pools: Record<string, PlannedMachine[]>;
  templates: PlannedMachine[];
}

/** Names, ids and addresses. Each group's depend on its own settings and the template's id alone. */
export function planMachines(settings: Settings): MachinePlan {
  const { controlPlane, workers } = settings;
  const pools = Object.entries(workers).map(([pool, group]) => [
    pool,
    planGroup(settings, pool, group, "worker").filter(({ name }) => !group.remove.includes(name)),
  ]);
  return {
    servers: controlPlane ? planGroup(settings, SERVERS, controlPlane, "server") : [],
    pools: Object.fromEntries(pools) as MachinePlan["pools"],
    templates: planTemplates(settings),
  };
}

export function fixedNodes(plan: MachinePlan): PlannedMachine[] {
  return [...plan.servers, ...Object.values(plan.pools).flat()];
}

export function allMachines(plan: MachinePlan): PlannedMachine[] {
  return [...fixedNodes(plan), ...plan.templates];
}

/** For a node that labels itself as it joins, since no run is there to do it. */
export function withTopology(machine: PlannedMachine, host: string, { name }: Settings): PlannedMachine {
  const labels = { [REGION]: name, [ZONE]: zoneOf(host), ...machine.settings.labels };
  return { ...machine, settings: { ...machine.settings, labels } };
}

export function planGroup(
  settings: Settings,
  group: string,
  machines: ControlPlaneSettings | WorkerPoolSettings,
  role: "server" | "worker",
): PlannedMachine[] {
  const ids = machines.vmId ?? [defaultId(settings.name, group)];
  const vmIds = ids.length === 1 ? idRun(ids[0]!, machines.count, settings.workerTemplate?.vmId ?? []) : ids;
  return vmIds.slice(0, machines.count).map((vmId, ordinal) => ({
    key: `${group}-${ordinal}`,
    path: role === "server" ? "controlPlane" : `workers.${group}`,
    role,
    name: nameAt(machines.name ?? `${settings.name}-${group}-0`, ordinal, role),
    vmId,
    address: addressAt(machines.address ?? [], ordinal),
    cards: (machines.networks ?? []).map((card) => cardAt(card, ordinal)),
    hosts: machines.hosts ?? allHosts(settings),
    settings: machines,
  }));
}

function planTemplates(settings: Settings): PlannedMachine[] {
  const template = settings.workerTemplate;
  if (!template) return [];
  const ids = template.vmId ?? [defaultId(settings.name, "worker template")];
  // The autoscaler may pick any host, and clones the copy that it finds there.
  const holders = template.hosts ?? (settings.autoscaler && allHosts(settings)) ?? ids;
  return Array.from({ length: holders.length }, (_, copy) => {
    const vmId = ids[copy] ?? ids[0]! + copy * TEMPLATE_ID_STRIDE;
    return {
      key: `template-${vmId}`,
      path: "workerTemplate",
      role: "template",
      name: template.name ?? `${settings.name}-worker-template`,
      vmId,
      cards: template.networks ?? [],
      hosts: template.hosts ?? allHosts(settings),
      settings: template,
    };
  });
}

function allHosts(settings: Settings): string[] {
  return settings.libvirt ? [libvirtHost(settings.libvirt)] : (settings.proxmox?.hosts ?? []);
}

/** A block of a thousand ids chosen by name, so that it stays put whatever other groups there are. */
function defaultId(cluster: string, group: string): number {
  const hash = createHash("sha256").update(`${cluster}/${group}`).digest().readUInt32BE();
  return (1000 + (hash % 9000)) * 1000;
}

/** A run steps over the template's id. One that starts on it is left to clash, and be reported. */
function idRun(first: number, count: number, skipped: number[]): number[] {
  const ids = [first];
  for (let id = first + 1; ids.length < count; id++) if (!skipped.includes(id)) ids.push(id);
  return ids;
}

function addressAt(addresses: string[], ordinal: number): string | undefined {
  const isRun = addresses.length === 1;
  const address = addresses[isRun ? 0 : ordinal];
  if (address === undefined || address === DHCP) return undefined;
  return addressAfter(withoutPrefix(address), isRun ? ordinal : 0);
}

function cardAt(card: CardSettings, ordinal: number): CardSettings {
  const address = addressAt([card.address], ordinal);
  return address ? { ...card, address: card.address.replace(/^[^/]+/, address) } : card;
}

/** `cp-01` goes on `cp-02`. Without a number, workers are `name-0` and up, and the first server is plain `name`. */
function nameAt(first: string, ordinal: number, role: "server" | "worker"): string {
  const digits = /\d{1,9}$/.exec(first)?.[0];
  if (!digits) return role === "server" && ordinal === 0 ? first : `${first}-${ordinal}`;
  return first.slice(0, -digits.length) + String(Number(digits) + ordinal).padStart(digits.length, "0");
}

/** The keys of `maintenance.rebuild` that count for this node: its own, and its group's. */
export function rebuildKeysOf({ name, path }: PlannedMachine): string[] {
  return [name, path.replace(/^workers\./, "")];
}
