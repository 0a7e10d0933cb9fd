import { type ChangeRule, FOR_NEW_MACHINES, ruled } from "../settings/change-rule";
import { libvirtNetwork } from "../settings/libvirt";
import type { PlannedMachine } from "../settings/plan";
import type { Problem } from "../settings/problems";
import type { Settings } from "../settings/schema";
import { libvirtRules } from "./libvirt/rules";
import { proxmoxRules } from "./proxmox/rules";

export function hypervisorRules(settings: Settings): Iterable<Problem> {
  if (settings.proxmox) return proxmoxRules(settings, settings.proxmox);
  return settings.libvirt ? libvirtRules(settings, settings.libvirt) : [];
}

/** Where the machines are. After a change of these they could no longer be found. */
export function hypervisorChangeRules({ libvirt, proxmox }: Settings): ChangeRule[] {
  const permanent = (path: string, value = "unset", fix = "it cannot change on a live cluster"): ChangeRule =>
    ruled(path, value, "permanent", `${fix}; put it back`);
  const kind = permanent("libvirt", libvirt && "set", "machines cannot move to another hypervisor");
  if (!libvirt) return [kind, ruled("proxmox.diskDatastore", proxmox!.diskDatastore, "newMachines", FOR_NEW_MACHINES)];
  return [
    kind,
    permanent("libvirt.uri", libvirt.uri),
    permanent("libvirt.pool", libvirt.pool),
    permanent("libvirt.poolPath", libvirt.poolPath),
    { ...permanent("libvirt.network", libvirtNetwork(libvirt)), rule: "fixed" },
    { ...permanent("libvirt.bridge", libvirt.bridge), rule: "fixed" },
  ];
}

/** What a machine keeps for life, by the path of its setting. */
export function keptByMachine({ proxmox }: Settings, { path, vmId, settings }: PlannedMachine): Record<string, string> {
  return {
    [`${path}.vmId`]: String(vmId),
    [`${path}.vlan`]: String(settings.vlan ?? proxmox?.vlan ?? "unset"),
  };
}

export function bridgeOf({ proxmox }: Settings, { settings }: PlannedMachine): string {
  return settings.bridge ?? proxmox?.bridge ?? "unset";
}
