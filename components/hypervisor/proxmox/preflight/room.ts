import type { Problem } from "../../../settings/problems";
import { diskGib } from "../api/drives";
import type { Host, Storage, Survey, SurveyedMachine } from "./survey";

const GIB = 1024 ** 3;

/** Whether a host has the CPUs, memory and disk space that this run adds to it. Only CPUs cannot be overcommitted. */
export function roomProblems(survey: Survey, host: Host, storages: Storage[]): Problem[] {
  const machines = survey.machines.filter((machine) => machine.host === host.node);
  return [
    ...cpuProblems(machines, host),
    ...memoryProblems(machines, host),
    ...storages.flatMap((storage) => diskProblems(survey, machines, host, storage)),
  ];
}

function* cpuProblems(machines: SurveyedMachine[], { node, maxcpu = Infinity }: Host): Iterable<Problem> {
  for (const { path, role, settings } of machines) {
    const cpus = settings.cores * settings.sockets;
    if (cpus <= maxcpu) continue;
    const fix = `${node} has ${maxcpu} CPUs, and Proxmox starts no VM with ${cpus}; lower cores or sockets`;
    // A template never starts, and a clone of it may be given fewer.
    yield { path: `${path}.cores`, value: settings.cores, warning: role === "template", fix };
  }
}

function* memoryProblems(machines: SurveyedMachine[], host: Host): Iterable<Problem> {
  const nodes = machines.filter(({ role }) => role !== "template");
  const added =
    sum(nodes.map(({ settings, config }) => settings.memory - (parseInt(config?.memory ?? "") || 0))) / 1024;
  const free = ((host.maxmem ?? Infinity) - (host.mem ?? 0)) / GIB;
  if (added <= free) return;
  const fix = `new and growing machines want ${added.toFixed(1)} GiB of memory, and ${free.toFixed(1)} GiB is free; lower memory or count`;
  yield { path: "proxmox.hosts", value: host.node, warning: true, fix };
}

function diskProblems(
  { proxmox }: Survey,
  machines: SurveyedMachine[],
  host: Host,
  { storage, avail = Infinity }: Storage,
): Problem[] {
  const growthOf = ({ settings, config = {} }: SurveyedMachine): number => {
    const disks = [{ size: settings.disk, datastore: undefined }, ...settings.extraDisks];
    const wanted = disks
      .filter(({ datastore = settings.diskDatastore ?? proxmox.diskDatastore }) => datastore === storage)
      .map(({ size }) => size);
    const drives = Object.entries(config).filter(([key]) => /^(scsi|virtio|sata|ide)\d/.test(key));
    // A node keeps the disks that it has, on whichever storage they were made.
    const lacking = sum(disks.map(({ size }) => size)) - sum(drives.map(([, drive]) => diskGib(drive!)));
    return Math.max(0, Math.min(sum(wanted), lacking));
  };
  const growing = machines.filter((machine) => growthOf(machine) > 0);
  const [added, free] = [Math.ceil(sum(growing.map(growthOf))), Math.floor(avail / GIB)];
  if (added <= free) return [];
  const groups = [...new Set(growing.map(({ path }) => `${path}.disk`))].join(", ");
  const fix = `disks on ${host.node} may grow by ${added} GiB, and ${free} GiB is free; lower disk or count, unless the storage is thin and you mean to overcommit it (${groups})`;
  return [{ path: "proxmox.diskDatastore", value: storage, warning: true, fix }];
}

function sum(amounts: number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}
