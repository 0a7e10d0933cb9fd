import { setTimeout } from "node:timers/promises";
import { type Access, callApi, type ListedVm, listVms, readConfig, runTask, vmPath } from "./client";

const SHUTDOWN_SECONDS = 180;
const HA_SECONDS = SHUTDOWN_SECONDS + 120;
const MIGRATION_MINUTES = 15;

export async function isRunning(access: Access, vm: ListedVm): Promise<boolean> {
  return (await callApi<{ status: string }>(access, "GET", `${vmPath(vm)}/status/current`)).status !== "stopped";
}

/** For a VM under HA the task only queues a request, so this waits for the VM itself. */
export async function setPower(access: Access, vm: ListedVm, action: "start" | "stop" | "shutdown"): Promise<void> {
  const parameters = action === "shutdown" ? { timeout: SHUTDOWN_SECONDS, forceStop: 1 } : undefined;
  await runTask(access, "POST", `${vmPath(vm)}/status/${action}`, parameters);
  for (const deadline = Date.now() + HA_SECONDS * 1000; Date.now() < deadline; await setTimeout(1000)) {
    // HA may start it on another host.
    const moved = (await listVms(access)).find(({ vmid }) => vmid === vm.vmid);
    if ((await isRunning(access, moved ?? vm)) === (action === "start")) return;
  }
  throw new Error(`VM ${vm.vmid} did not ${action} within ${HA_SECONDS} s; see Datacenter > HA in Proxmox`);
}

/** For a VM under HA, the task of a migration too only queues a request. */
export async function awaitArrival(access: Access, { vmid }: ListedVm, host: string): Promise<void> {
  for (const deadline = Date.now() + MIGRATION_MINUTES * 60_000; Date.now() < deadline; await setTimeout(1000)) {
    const vm = (await listVms(access)).find((listed) => listed.vmid === vmid);
    if (vm?.node === host && !(await readConfig(access, vm)).lock) return;
  }
  throw new Error(`VM ${vmid} has not reached ${host} after ${MIGRATION_MINUTES} minutes; see the task log in Proxmox`);
}

/** Not `destroy-unreferenced-disks`: that fails on a storage that is off, and erases anyone's volume with this id. */
export async function removeVm(access: Access, vm: ListedVm): Promise<void> {
  // Proxmox would say so only after the VM has been stopped.
  if (Number((await readConfig(access, vm)).protection) === 1)
    throw new Error(
      `VM ${vm.vmid} is protected in Proxmox, and stays as it is; run \`qm set ${vm.vmid} --protection 0\` on its host`,
    );
  if (await isRunning(access, vm)) await setPower(access, vm, "stop");
  await runTask(access, "DELETE", vmPath(vm), { purge: 1 });
}
