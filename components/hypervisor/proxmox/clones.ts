// Dynamic providers store this code in state. Keep it small.
import { type Access, type ListedVm, readVms, runTask, type VmConfig, vmPath } from "./api";
import { isOfTemplate, isRetired, type Mark, markIn } from "./ownership";
import { isRunning, setPower } from "./power";

/** A template of this cluster, or a clone of one, which copied its mark. */
export interface Kin extends ListedVm {
  mark: Mark;
  config: VmConfig;
}

export async function kinOf(access: Access, clusterId: string): Promise<Kin[]> {
  return (await readVms(access)).flatMap((vm) => {
    const mark = markIn(vm.config.description);
    return mark?.clusterId === clusterId && isOfTemplate(mark) ? { ...vm, mark } : [];
  });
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
  return kin.filter((vm) => !isClone(vm) && vm.config.template && isRetired(vm.mark));
}

/** The retired templates whose last linked clone has gone. */
export function unneeded(kin: Kin[], { nodePrefix }: { nodePrefix?: string }): Kin[] {
  return retired(kin).filter(({ vmid }) => linkedTo(vmid, kin, nodePrefix).length === 0);
}

export function namesOf(vms: ListedVm[]): string {
  return vms.map(({ name, vmid }) => `${name} (${vmid})`).join(", ");
}

/** Not `destroy-unreferenced-disks`: that fails on a storage that is off, and erases anyone's volume with this id. */
export async function removeVm(access: Access, vm: ListedVm): Promise<void> {
  if (await isRunning(access, vm)) await setPower(access, vm, "stop");
  await runTask(access, "DELETE", vmPath(vm), { purge: 1 });
}
