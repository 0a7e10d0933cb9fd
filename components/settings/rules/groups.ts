import { DHCP } from "../addresses";
import { DNS_LABEL } from "../fields";
import { type ControlPlaneSettings, MAX_NODES, MAX_VM_ID, type WorkerPoolSettings } from "../machines";
import { allMachines, planGroup, planMachines, type PlannedMachine, SERVERS } from "../plan";
import type { Problem } from "../problems";
import type { Settings } from "../schema";

export function nodeGroups(settings: Settings): [path: string, group: ControlPlaneSettings | WorkerPoolSettings][] {
  const pools = Object.entries(settings.workers).map(([pool, group]) => [`workers.${pool}`, group] as const);
  const servers = settings.controlPlane ? [["controlPlane", settings.controlPlane] as const] : [];
  return [...servers, ...pools].map(([path, group]) => [path, group]);
}

/** Counts, lists and hosts of each group, and clashes among all machines. */
export function* groupRules(settings: Settings): Iterable<Problem> {
  const groups = nodeGroups(settings);
  const total = groups.reduce((sum, [, { count }]) => sum + count, 0);
  if (total > MAX_NODES) yield { path: "workers", fix: `that makes ${total} nodes; the limit is ${MAX_NODES}` };

  for (const [path, group] of groups) {
    for (const key of ["address", "vmId"] as const) {
      const value = group[key];
      if (value && value.length !== 1 && value.length < Math.max(group.count, 1)) {
        yield { path: `${path}.${key}`, value, fix: `list ${group.count}, one per machine, or give only the first` };
      }
    }
  }
  yield* serverRules(settings);
  yield* poolRules(settings);
  yield* hostRules(settings);
  if (total <= MAX_NODES) yield* clashes(allMachines(planMachines(settings)));
}

function* serverRules({ controlPlane, kubernetes, libvirt }: Settings): Iterable<Problem> {
  if (!controlPlane) return;
  const path = "controlPlane.address";
  if (!controlPlane.address) yield { path, fix: "this setting is required: give a free address, or dhcp" };
  if (controlPlane.address?.includes(DHCP)) {
    if (controlPlane.count > 1 || kubernetes.apiAddress) {
      yield { path, value: DHCP, fix: "several servers, and kubernetes.apiAddress, need static addresses" };
    } else if (!libvirt || libvirt.bridge) {
      // On a libvirt network, kubestead reserves it.
      yield { path, value: DHCP, warning: true, fix: "reserve its lease on your router; the cluster is tied to it" };
    }
  }
  if (controlPlane.count > 1 && !kubernetes.apiAddress) {
    const fix = "without it the kubeconfig and new workers rely on the first server; give a free address";
    yield { path: "kubernetes.apiAddress", warning: true, fix };
  }
}

function* poolRules(settings: Settings): Iterable<Problem> {
  for (const [pool, group] of Object.entries(settings.workers)) {
    const path = `workers.${pool}`;
    if (pool === SERVERS || pool === "template") yield { path, fix: "that name is reserved; choose another" };
    const names = planGroup(settings, pool, group, "worker").map(({ name }) => name);
    const value = group.remove.filter((name) => !names.includes(name));
    if (value.length > 0) {
      const fix = `the pool has no such worker; its names run from ${names[0]} to ${names.at(-1)}`;
      yield { path: `${path}.remove`, value, reads: ["name", path], fix };
    }
  }
}

function* hostRules(settings: Settings): Iterable<Problem> {
  const { proxmox, workerTemplate } = settings;
  if (!proxmox) return;
  const chosen = [...nodeGroups(settings), ["workerTemplate", workerTemplate] as const];
  for (const [path, group] of chosen) {
    if (group?.hosts?.length === 0 || group?.hosts?.some((host) => !proxmox.hosts.includes(host))) {
      yield {
        path: `${path}.hosts`,
        value: group.hosts,
        fix: `choose out of proxmox.hosts: ${proxmox.hosts.join(", ")}`,
      };
    }
  }
  const ids = workerTemplate?.vmId;
  if (ids && (ids.length === 0 || ids.length > (workerTemplate.hosts ?? proxmox.hosts).length)) {
    yield { path: "workerTemplate.vmId", value: ids, fix: "give one id, or one per host" };
  }
}

function* clashes(machines: PlannedMachine[]): Iterable<Problem> {
  for (const key of ["name", "vmId", "address"] as const) {
    const holders = new Map<unknown, PlannedMachine>();
    const reported = new Set<string>();
    for (const machine of machines) {
      const value = machine[key];
      const holder = value === undefined ? undefined : holders.get(value);
      const isTemplateCopy = key === "name" && holder?.role === "template";
      holders.set(value, holder ?? machine);
      const fix =
        holder && !isTemplateCopy ? `${holder.name} (${holder.path}) has it too; choose another` : unfit(machine, key);
      if (!fix || reported.has(machine.path)) continue;
      reported.add(machine.path);
      yield { path: `${machine.path}.${key}`, value, reads: [`${(holder ?? machine).path}.${key}`], fix };
    }
  }
}

function unfit({ name, vmId }: PlannedMachine, key: string): string | undefined {
  if (key === "name" && !DNS_LABEL.test(name)) return "a name has at most 63 characters; shorten it, or the cluster's";
  return key === "vmId" && vmId > MAX_VM_ID ? `ids end at ${MAX_VM_ID}; start lower` : undefined;
}
