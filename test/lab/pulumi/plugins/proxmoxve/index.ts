// A double of the Proxmox plugin 8.6.0, after bpg's provider 0.111.1, for machines that cannot build the real one.
import { serveProvider } from "../provider";
import { downloadType, fileType } from "./files";
import { aclType, roleType, tokenType, userType } from "./identities";
import { vmType } from "./vm";

serveProvider("8.6.0", {
  "proxmoxve:index/vmLegacy:VmLegacy": vmType,
  "proxmoxve:index/fileLegacy:FileLegacy": fileType,
  "proxmoxve:download/file:File": downloadType,
  "proxmoxve:index/roleLegacy:RoleLegacy": roleType,
  "proxmoxve:index/userLegacy:UserLegacy": userType,
  "proxmoxve:index/acl:Acl": aclType,
  "proxmoxve:user/token:Token": tokenType,
});
