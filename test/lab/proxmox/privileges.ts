export type Version = "8.4" | "9";

const shared = {
  Datastore: "Allocate AllocateSpace AllocateTemplate Audit",
  Group: "Allocate",
  Mapping: "Audit Modify Use",
  Permissions: "Modify",
  Pool: "Allocate Audit",
  Realm: "Allocate AllocateUser",
  SDN: "Allocate Audit Use",
  Sys: "AccessNetwork Audit Console Incoming Modify PowerMgmt Syslog",
  User: "Modify",
  VM: "Allocate Audit Backup Clone Console Migrate PowerMgmt Snapshot Snapshot.Rollback",
  "VM.Config": "CDROM CPU Cloudinit Disk HWType Memory Network Options",
};

const onlyIn = {
  "8.4": { VM: "Monitor" },
  "9": { VM: "Replicate", "VM.GuestAgent": "Audit FileRead FileSystemMgmt FileWrite Unrestricted" },
};

export function allPrivileges(version: Version): string[] {
  return [...Object.entries(shared), ...Object.entries(onlyIn[version])]
    .flatMap(([group, names]) => names.split(" ").map((name) => `${group}.${name}`))
    .sort();
}

export function builtInRoles(version: Version): Map<string, string[]> {
  const all = allPrivileges(version);
  return new Map([
    ["Administrator", all],
    ["NoAccess", []],
    ["PVEAuditor", all.filter((name) => name.endsWith(".Audit"))],
    ["PVEVMAdmin", all.filter((name) => name.startsWith("VM."))],
    ["PVEDatastoreAdmin", all.filter((name) => name.startsWith("Datastore."))],
    ["PVEDatastoreUser", ["Datastore.AllocateSpace", "Datastore.Audit"]],
    ["PVESDNUser", ["SDN.Audit", "SDN.Use"]],
    ["PVETemplateUser", ["VM.Audit", "VM.Clone"]],
  ]);
}
