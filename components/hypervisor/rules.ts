import type { Problem } from "../settings/problems";
import type { Settings } from "../settings/schema";
import { libvirtRules } from "./libvirt/rules";
import { proxmoxRules } from "./proxmox/rules";

export function hypervisorRules(settings: Settings): Iterable<Problem> {
  if (settings.proxmox) return proxmoxRules(settings, settings.proxmox);
  return settings.libvirt ? libvirtRules(settings, settings.libvirt) : [];
}
