// Dynamic providers store this code in state. Keep it small.
import { type Access, callApi, inBatches, type ListedVm, listVms, runTask, type VmConfig, vmPath } from "./api";
import { type Mark, markIn } from "./marks";

/** A template of this cluster, or a clone of one, which copied its mark. */
export interface Kin extends ListedVm {
  mark: Mark;
  config: VmConfig;
}

/** A host that is down hides its own. Any other failure to read a VM is an error, unless that VM has just gone. */
export async function kinOf(access: Access, clusterId: string): Promise<Kin[]> {
  const hosts = await callApi<{ node: string; status: string }[]>(access, "GET", "/nodes");
  const online = hosts.filter(({ status }) => status === "online").map(({ node }) => node);
  const vms = (await listVms(access)).filter(({ type, node }) => type === "qemu" && online.includes(node));
  const found = await inBatches(vms, async (vm): Promise<Kin[]> => {
    const config = await callApi<VmConfig>(access, "GET", `${vmPath(vm)}/config`).catch((error: Error): VmConfig => {
      if (!error.message.includes("does not exist")) throw error;
      return {};
    });
    const mark = markIn(config.description);
    // The list lags by some seconds, so the name is taken from the config.
    const isKin = mark?.clusterId === clusterId && /^(template|retired)-/.test(mark.key);
    return isKin ? [{ ...vm, name: config.name, mark, config }] : [];
  });
  return found.flat();
}

export function isClone({ vmid, mark }: Kin): boolean {
  return vmid !== mark.vmId;
}

/** The mark says whose template it came from; only the name tells the autoscaler's from a hand's. */
export function isAutoscaled(vm: Kin, nodePrefix: string | undefined): boolean {
  return isClone(vm) && nodePrefix !== undefined && new RegExp(`^${nodePrefix}-[0-9a-f-]{36}$`).test(vm.name ?? "");
}

/** The clones that a template must outlive: the autoscaler's, and any whose disks rest on its own. */
export function linkedTo(vmId: number, kin: Kin[], nodePrefix: string | undefined): Kin[] {
  const restsOnIt = ({ config }: Kin): boolean =>
    new RegExp(`base-${vmId}-disk-\\d+(\\.\\w+)?/`).test(JSON.stringify(config));
  return kin.filter((vm) => isClone(vm) && (restsOnIt(vm) || (vm.mark.vmId === vmId && isAutoscaled(vm, nodePrefix))));
}

export function retired(kin: Kin[]): Kin[] {
  return kin.filter((vm) => !isClone(vm) && vm.mark.key.startsWith("retired-"));
}

/** The retired templates whose last linked clone has gone. */
export function unneeded(kin: Kin[], { nodePrefix }: { nodePrefix?: string }): Kin[] {
  return retired(kin).filter(({ vmid }) => linkedTo(vmid, kin, nodePrefix).length === 0);
}

export function namesOf(vms: ListedVm[]): string {
  return vms.map(({ name, vmid }) => `${name} (${vmid})`).join(", ");
}

export async function removeVm(access: Access, vm: ListedVm): Promise<void> {
  const { status } = await callApi<{ status: string }>(access, "GET", `${vmPath(vm)}/status/current`);
  if (status !== "stopped") await runTask(access, "POST", `${vmPath(vm)}/status/stop`);
  await runTask(access, "DELETE", vmPath(vm), { purge: 1, "destroy-unreferenced-disks": 1 });
}
