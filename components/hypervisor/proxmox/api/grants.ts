// What users may do with single VMs.
import { type Access, callApi } from "./client";

export interface VmGrant {
  vmId: number;
  user: string;
  role: string;
}

/** Those that this token may change. */
export async function readGrants(access: Access): Promise<VmGrant[]> {
  const acl = await callApi<{ path: string; type: string; ugid: string; roleid: string }[]>(
    access,
    "GET",
    "/access/acl",
  );
  return acl.flatMap(({ path, type, ugid, roleid }) =>
    type === "user" && /^\/vms\/\d+$/.test(path) ? { vmId: Number(path.slice(5)), user: ugid, role: roleid } : [],
  );
}

export function grant(access: Access, { vmId, user, role }: VmGrant, { isRevoked = false } = {}): Promise<void> {
  return callApi(access, "PUT", "/access/acl", {
    path: `/vms/${vmId}`,
    users: user,
    roles: role,
    delete: Number(isRevoked),
  });
}
