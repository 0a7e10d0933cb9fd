import type { Problem } from "../settings/problems";
import type { Settings } from "../settings/schema";
import { proxmoxRules } from "./proxmox/rules";

export function hypervisorRules(settings: Settings): Iterable<Problem> {
  return settings.proxmox ? proxmoxRules(settings, settings.proxmox) : [];
}
