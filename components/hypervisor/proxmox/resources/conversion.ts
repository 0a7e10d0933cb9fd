import type { VmLegacy } from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { listVms, readConfig, runTask, vmPath } from "../api/client";
import type { Datacenter } from "./datacenter";

export interface Conversion {
  /** The VM's `template` input, whose changes it must ignore. */
  byProvider: pulumi.Output<boolean>;
  /** Gives the VM's id once it is a template. */
  finish(vm: VmLegacy): pulumi.Output<number>;
}

/**
 * A killed run can leave a template that the state does not know. The provider takes such a VM up, and then fails
 * to convert it a second time. So wherever the id is held already, the conversion is done here, and only if needed.
 */
export function conversion({ access, proxmox }: Datacenter, vmId: number): Conversion {
  const isFree = access.apply(async (known) => {
    // The preflight reports an API that does not answer.
    const vms = proxmox.preflight ? await listVms(known).catch(() => []) : [];
    return !vms.some(({ vmid }) => vmid === vmId);
  });
  const byProvider = pulumi.unsecret(isFree);
  const finish = (vm: VmLegacy): pulumi.Output<number> =>
    pulumi.all([access, byProvider, vm.vmId, vm.template]).apply(async ([known, isDone, id, isTemplate]) => {
      if (isDone || isTemplate || pulumi.runtime.isDryRun()) return id;
      const listed = (await listVms(known)).find(({ vmid }) => vmid === id);
      if (listed && !(await readConfig(known, listed)).template)
        await runTask(known, "POST", `${vmPath(listed)}/template`);
      return id;
    });
  return { byProvider, finish: (vm) => pulumi.unsecret(finish(vm)) };
}
