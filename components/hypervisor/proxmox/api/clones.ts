import { type Access, findVm, type ListedVm, readConfig, readResources, readVms, type VmConfig } from "./client";
import { isOfTemplate, isRetired, type Ownership, ownershipIn } from "./ownership";

/** A template of this cluster, or a clone of one, which copied its ownership tag. */
export interface TemplateOrClone extends ListedVm {
  ownership: Ownership;
  config: VmConfig;
}

export async function templatesAndClones(access: Access, clusterId: string): Promise<TemplateOrClone[]> {
  return familyIn(await readVms(access), clusterId);
}

export function familyIn(vms: (ListedVm & { config: VmConfig })[], clusterId: string): TemplateOrClone[] {
  return vms.flatMap((vm) => {
    const ownership = ownershipIn(vm.config.description);
    return ownership?.clusterId === clusterId && isOfTemplate(ownership) ? { ...vm, ownership } : [];
  });
}

/** Gives the name of its host if that is down, which must not pass for its being gone. */
export async function findTemplate(
  access: Access,
  clusterId: string,
  vmId: number,
): Promise<TemplateOrClone | string | undefined> {
  const { vms, isUp } = await readResources(access);
  const vm = await findVm(access, vms, vmId);
  if (vm?.type === "qemu" && !isUp(vm.node)) return vm.node;
  const config = vm?.type === "qemu" ? await readConfig(access, vm) : {};
  const ownership = ownershipIn(config.description);
  const isOurs = ownership?.clusterId === clusterId && ownership.vmId === vmId && isOfTemplate(ownership);
  return isOurs ? { ...vm!, config, ownership } : undefined;
}

export function isClone({ vmid, ownership }: TemplateOrClone): boolean {
  return vmid !== ownership.vmId;
}

/** The tag says whose template it came from; only the name tells the autoscaler's from a hand's. */
export function isAutoscaled(vm: TemplateOrClone, nodePrefix: string | undefined): boolean {
  return isClone(vm) && nodePrefix !== undefined && new RegExp(`^${nodePrefix}-[0-9a-f-]{36}$`).test(vm.name ?? "");
}

/** The clones that a template must outlive: the autoscaler's, and any whose disks rest on its own. */
export function linkedTo(vmId: number, family: TemplateOrClone[], nodePrefix: string | undefined): TemplateOrClone[] {
  const restsOnIt = ({ config }: TemplateOrClone): boolean =>
    new RegExp(`base-${vmId}-disk-\\d+(\\.\\w+)?/`).test(JSON.stringify(config));
  return family.filter(
    (vm) => isClone(vm) && (restsOnIt(vm) || (vm.ownership.vmId === vmId && isAutoscaled(vm, nodePrefix))),
  );
}

export function retired(family: TemplateOrClone[]): TemplateOrClone[] {
  return family.filter((vm) => !isClone(vm) && vm.config.template && isRetired(vm.ownership));
}

/** The retired templates whose last linked clone has gone. */
export function unneeded(family: TemplateOrClone[], { nodePrefix }: { nodePrefix?: string }): TemplateOrClone[] {
  return retired(family).filter(({ vmid }) => linkedTo(vmid, family, nodePrefix).length === 0);
}

export function namesOf(vms: ListedVm[]): string {
  return vms.map(({ name, vmid }) => `${name} (${vmid})`).join(", ");
}

/** It reads only the VMs that the list has as templates, or knows nothing of yet. */
export async function isAnyRetired(access: Access, clusterId: string): Promise<boolean> {
  return (
    retired(familyIn(await readVms(access, ({ template, name }) => Boolean(template) || !name), clusterId)).length > 0
  );
}
