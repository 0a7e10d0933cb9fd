// What Proxmox would refuse half-way through a step. The plan sees it before a node is drained for nothing.
import type { Situation } from "./situation";
import type { Step } from "./steps";

function deletesDisks({ losses, work }: Step): boolean {
  return losses !== undefined || work === "restoreDisks" || work === "endRebuild";
}

/** Whether the step stops, starts, moves or deletes the VM. */
export function touchesVm(step: Step): boolean {
  const reboots = ["roll", "repair", "patch"].includes(step.work) && step.diagnosis!.reboot.length > 0;
  return reboots || deletesDisks(step) || ["powerOn", "migrate", "shutDown", "unplug"].includes(step.work);
}

export function withBackupWait(step: Step, { seen }: Situation): Step {
  const waits = touchesVm(step) && seen.machines[step.key]?.lock === "backup";
  return waits ? { ...step, reasons: [...step.reasons, "once its backup has ended"] } : step;
}

export function lockRefusals(step: Step, { seen }: Situation): string[] {
  const machine = seen.machines[step.key];
  if (!machine || !touchesVm(step)) return [];
  const { name, vmId, lock, isProtected, hasHaFailed } = machine;
  const obstacles = [
    lock && lock !== "backup" && `it is locked (${lock}); let that task end, or run \`qm unlock ${vmId}\` on its host`,
    isProtected && deletesDisks(step) && `it is protected; run \`qm set ${vmId} --protection 0\` on its host`,
    hasHaFailed &&
      `HA has it in the state error; run \`ha-manager set vm:${vmId} --state disabled\`, and mend the cause`,
  ];
  return obstacles.flatMap((why) => (why ? `${name}: Proxmox would refuse to change VM ${vmId}, since ${why}` : []));
}
