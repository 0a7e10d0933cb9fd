import { isDeepStrictEqual } from "node:util";
import type { Context, ResourceType } from "../provider";
import type { Properties } from "../values";
import { api, creationTask, type Parameters, poll, task } from "./client";
import { configureClone, copyTemplate } from "./vm-clone";
import { DEFAULTS, driveOption, hardwareOptions, liveOptions, otherDrives, type Vm } from "./vm-options";
import { readVm, statusOf } from "./vm-read";

/** On the host that state names, so a VM that was migrated can be neither edited nor deleted. */
const pathOf = ({ nodeName, vmId }: Vm): string => `/nodes/${nodeName}/qemu/${vmId}`;

async function power(vm: Vm, action: "start" | "stop" | "shutdown"): Promise<void> {
  const wanted = action === "start" ? "running" : "stopped";
  const isDone = async (): Promise<boolean> => (await statusOf(pathOf(vm))) === wanted;
  if (await isDone()) return;
  await task("POST", `${pathOf(vm)}/status/${action}`, action === "shutdown" ? { forceStop: 1 } : {});
  if (!(await poll(300, isDone)))
    throw new Error(`timeout while waiting for VM ${vm.vmId} to enter the state "${wanted}"`);
}

function powerOff(vm: Vm): Promise<void> {
  return power(vm, vm.agent?.enabled ? "shutdown" : "stop");
}

async function startAndRead(vm: Vm): Promise<Properties> {
  if (vm.started && !vm.template) await power(vm, "start");
  return { ...(await readVm(vm))?.outputs };
}

async function create(vm: Vm, context: Context): Promise<Properties> {
  const path = pathOf(vm);
  if (vm.clone) {
    await copyTemplate(vm);
    context.exists(String(vm.vmId));
    await configureClone(vm, path);
  } else {
    const disks = Object.fromEntries(vm.disks.map((disk) => [disk.interface, driveOption(disk)]));
    const options = { ...liveOptions(vm), ...hardwareOptions(vm), ...otherDrives(vm), ...disks };
    await creationTask(3, `/nodes/${vm.nodeName}/qemu`, { vmid: vm.vmId, pool: vm.poolId, ...options });
    context.exists(String(vm.vmId));
    for (const disk of vm.disks.filter(({ importFrom }) => importFrom))
      await task("PUT", `${path}/resize`, { disk: disk.interface, size: `${disk.size}G` });
  }
  if (vm.template) await task("POST", `${path}/template`);
  return startAndRead(vm);
}

/** The options that differ. One that has gone is there, and undefined. */
function edits(before: Parameters, after: Parameters): Parameters {
  const keys = Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key]);
  return Object.fromEntries(keys.map((key) => [key, after[key]]));
}

async function update(given: Vm, old: Vm): Promise<Properties> {
  if (!isDeepStrictEqual(given.disks, old.disks)) throw new Error("the lab has no double of an edit to `disks`");
  const networkDevices = given.networkDevices?.map((device, index) => ({
    macAddress: old.networkDevices?.[index]?.macAddress,
    ...device,
  }));
  const vm = { ...given, networkDevices };
  if (vm.poolId && vm.poolId !== old.poolId) {
    if (old.poolId) await api("PUT", "/pools", { poolid: old.poolId, vms: vm.vmId, delete: 1 });
    await api("PUT", "/pools", { poolid: vm.poolId, vms: vm.vmId });
  }
  const hardware = edits(hardwareOptions(old), hardwareOptions(vm));
  // The name is sent whatever has changed, so every update needs a VM that can be edited.
  const options: Parameters = { ...edits(liveOptions(old), liveOptions(vm)), ...hardware, name: vm.name };
  const gone = Object.keys(options).filter((key) => options[key] === undefined);
  await api("PUT", `${pathOf(vm)}/config`, { ...options, delete: gone.join() || undefined });
  if (vm.template && !old.template) await task("POST", `${pathOf(vm)}/template`);
  const restarts = vm.rebootAfterUpdate && Object.keys(hardware).length > 0;
  if (restarts || (old.started && !vm.started)) await powerOff(vm);
  return startAndRead(vm);
}

async function remove(vm: Vm): Promise<void> {
  await (vm.stopOnDestroy ? power(vm, "stop") : powerOff(vm));
  const sweeps = Number(vm.deleteUnreferencedDisksOnDestroy);
  await task("DELETE", pathOf(vm), { purge: Number(vm.purgeOnDestroy), "destroy-unreferenced-disks": sweeps });
}

const snippetOf = (vm: Properties): unknown => (vm as Vm).initialization?.vendorDataFileId;

export const vmType: ResourceType = {
  bridged: true,
  computed: ["networkDevices", "macAddresses", "ipv4Addresses"],
  check: (inputs) => ({ ...DEFAULTS, ...inputs }),
  replacedBy: (input, olds, news) =>
    ["vmId", "nodeName", "clone"].includes(input) ||
    (input === "initialization" && snippetOf(olds) !== snippetOf(news)),
  create: async (inputs, context) => ({ id: String(inputs.vmId), outputs: await create(inputs as Vm, context) }),
  update: (inputs, state) => update(inputs as Vm, state as Vm),
  delete: (state) => remove(state as Vm),
  read: (state) => readVm(state as Vm),
};
