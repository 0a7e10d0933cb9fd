// Before state format 3 Pulumi's provider deleted the VMs, which fails for one that is gone.
import type { ObservedMachine } from "../hypervisor/control";

export function isTemplateRetained(keeper: { losses?: number }): boolean {
  return keeper.losses !== undefined;
}

/** Then state may yet have the provider delete it, and we do so only after that. */
export function isLeftToPulumi(machine: ObservedMachine | undefined): boolean {
  return machine !== undefined && !machine.identity;
}
