import { superuser } from "../access";
import type { Call } from "../api/call";
import { fail } from "../api/errors";
import { splitVolumeId } from "../storage";
import { groupOf } from "./options";
import { isCloudInitDrive, isDriveKey, parseDrive, parseNic, parseProperties } from "./properties";
import type { Config } from "./vm";

/** Checks that the caller may set or delete these options. */
export function requireOptionPrivileges(call: Call, id: number, options: Config, pool?: string): void {
  if (call.user === superuser) return;
  for (const [key, value] of Object.entries(options)) {
    const group = groupOf(key);
    if (group === "root") fail(`only root can set '${key}' config`);
    if (key.startsWith("serial") && value && value !== "socket")
      fail(`only root can set '${key}' config for real devices`);
    if (key.startsWith("hostpci") && parseProperties(String(value), "host").host) {
      fail(`only root can set '${key}' config for non-mapped devices`);
    }
    if (key === "startup") call.require("/", "Sys.Modify");
    const drive = isDriveKey(key) && value ? parseDrive(String(value)) : undefined;
    if (drive && isCloudInitDrive(drive)) call.requireOnVm(id, pool, "VM.Config.Cloudinit");
    if (drive && (drive.media === "cdrom" || isCloudInitDrive(drive))) call.requireOnVm(id, pool, "VM.Config.CDROM");
    else if (key === "tags") call.require(`/vms/${id}`, "VM.Config.Options");
    else if (group === "Cloudinit") call.requireOnVm(id, pool, "VM.Config.Cloudinit", "VM.Config.Network");
    else call.requireOnVm(id, pool, `VM.Config.${group}`);
  }
}

/** Checks that the caller may use the bridges, mapped devices, CPU model and host drive that these options name. */
export function requireDeviceAccess(call: Call, options: Config): void {
  for (const [key, option] of Object.entries(options)) {
    const value = String(option);
    if (/^net\d+$/.test(key)) {
      const { bridge, tag } = parseNic(value);
      if (bridge) call.require(`${call.datacenter.bridgePath(bridge)}${tag ? `/${tag}` : ""}`, "SDN.Use");
    }
    const mapping = key.startsWith("hostpci") && parseProperties(value, "host").mapping;
    if (mapping) call.require(`/mapping/pci/${mapping}`, "Mapping.Use");
    const cpuModel = key === "cpu" && /^custom-(.+)/.exec(parseProperties(value, "cputype").cputype ?? "")?.[1];
    if (cpuModel && call.datacenter.version === "9") call.require(`/mapping/cpu/${cpuModel}`, "Mapping.Use");
    if (isDriveKey(key) && parseDrive(value).file === "cdrom") call.require("/", "Sys.Console");
  }
}

/** Snippets need Datastore.Allocate; a disk is also open to whoever may configure its VM. */
export function canAccessVolume(call: Call, volid: string): boolean {
  const { storeId, name } = splitVolumeId(volid);
  const path = `/storage/${storeId}`;
  if (call.can(path, "Datastore.Allocate")) return true;
  if (/^(iso|import)\//.test(name)) return call.can(path, "Datastore.AllocateSpace", "Datastore.Audit");
  const owner = call.datacenter.volumes.find(call.host.name, volid)?.owner;
  return owner !== undefined && call.can(path, "Datastore.Audit") && call.can(`/vms/${owner}`, "VM.Config.Disk");
}
