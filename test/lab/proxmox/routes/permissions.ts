import { type AclEntry, ownerOf } from "../access";
import type { Call } from "../api/call";
import { badParameters, fail } from "../api/errors";
import { flag, list, matching, text } from "../api/parameters";
import { type Route, route } from "../api/router";
import { allPrivileges, builtInRoles } from "../privileges";

const aclPath = /^\/((access|nodes|pool|sdn|storage|mapping)(\/[\w.-]+)*|vms(\/[1-9]\d{2,})?)?$/;
const topLevelPaths = ["/", "/access", "/access/groups", "/nodes", "/pool", "/sdn", "/storage", "/vms"];

function isBuiltIn(call: Call, roleId: string): boolean {
  return builtInRoles(call.datacenter.version).has(roleId);
}

function checkEditable(call: Call, roleId: string): void {
  call.require("/access", "Sys.Modify");
  if (isBuiltIn(call, roleId)) fail(`auto-generated role '${roleId}' cannot be modified`);
}

function defineRole(call: Call, roleId: string, privileges: string[]): void {
  const unknown = privileges.find((name) => !allPrivileges(call.datacenter.version).includes(name));
  if (unknown) throw badParameters({ privs: `invalid format - invalid privilege '${unknown}'` });
  call.datacenter.access.roles.set(roleId, [...new Set(privileges)].sort());
}

/** Who may allocate VMs, storage or pools may also hand out their own privileges on them. */
function rightsToGrant(path: string): string[] {
  const own = { vms: "VM.Allocate", storage: "Datastore.Allocate", pool: "Pool.Allocate" };
  const granting = Object.entries(own).filter(([top]) => path.startsWith(`/${top}/`));
  return ["Permissions.Modify", ...granting.map(([, privilege]) => privilege)];
}

const updateAcl = route(
  "PUT /access/acl",
  {
    path: matching(aclPath, "invalid ACL path"),
    roles: list,
    users: list.optional(),
    tokens: list.optional(),
    propagate: flag.optional(),
    delete: flag.optional(),
  },
  (call, { path, roles, users = [], tokens = [], propagate = true, delete: remove }) => {
    const { access } = call.datacenter;
    call.require(path, ...rightsToGrant(path));
    if (users.length + tokens.length === 0) throw badParameters({ users: "either 'users' or 'tokens' is required." });
    for (const user of users) if (!access.users.has(user)) fail(`ACL update failed: user '${user}' does not exist`);
    for (const token of tokens) access.token(token);
    const beyondOwn = roles.find((role) => !access.role(role).every((privilege) => call.can(path, privilege)));
    if (beyondOwn && !call.can(path, "Permissions.Modify")) {
      throw badParameters({ role: `role '${beyondOwn}' requires 'Permissions.Modify' or superset of privileges.` });
    }
    const ids = [...users, ...tokens];
    access.acl = access.acl.filter((e) => !(e.path === path && ids.includes(e.ugid) && roles.includes(e.roleid)));
    for (const ugid of remove ? [] : ids) {
      const type = users.includes(ugid) ? "user" : "token";
      access.acl.push(...roles.map((roleid): AclEntry => ({ path, type, ugid, roleid, propagate: +propagate })));
    }
  },
);

export const permissionRoutes: Route[] = [
  route("GET /access/roles", {}, (call) =>
    [...call.datacenter.access.roles].map(([roleid, privileges]) => ({
      roleid,
      privs: privileges.join(","),
      special: +isBuiltIn(call, roleid),
    })),
  ),

  route("POST /access/roles", { roleid: matching(/^[\w.-]+$/), privs: list.optional() }, (call, { roleid, privs }) => {
    call.require("/access", "Sys.Modify");
    if (/^PVE/i.test(roleid)) throw badParameters({ roleid: "cannot use role ID starting with the 'PVE' namespace" });
    if (call.datacenter.access.roles.has(roleid)) fail(`create role failed: role '${roleid}' already exists`);
    defineRole(call, roleid, privs ?? []);
  }),

  route("GET /access/roles/{roleid}", {}, (call) =>
    Object.fromEntries(call.datacenter.access.role(call.segment("roleid")).map((privilege) => [privilege, 1])),
  ),

  route("PUT /access/roles/{roleid}", { privs: list, append: flag.optional() }, (call, { privs, append }) => {
    const roleId = call.segment("roleid");
    checkEditable(call, roleId);
    const held = call.datacenter.access.role(roleId);
    defineRole(call, roleId, append ? [...held, ...privs] : privs);
  }),

  route("DELETE /access/roles/{roleid}", {}, (call) => {
    const [roleId, { access }] = [call.segment("roleid"), call.datacenter];
    checkEditable(call, roleId);
    access.role(roleId);
    access.roles.delete(roleId);
    access.acl = access.acl.filter((entry) => entry.roleid !== roleId);
  }),

  route("GET /access/acl", {}, (call) =>
    call.datacenter.access.acl.filter(
      ({ path }) => call.can("/access", "Sys.Audit") || call.can(path, ...rightsToGrant(path)),
    ),
  ),

  updateAcl,

  route("GET /access/permissions", { path: text.optional(), userid: text.optional() }, (call, { path, userid }) => {
    const { access } = call.datacenter;
    const id = userid ?? call.user;
    if (call.user !== id && call.user !== ownerOf(id)) call.require("/access", "Sys.Audit");
    if (path) return { [path]: access.permissions(id, path) };
    const pooled = [...access.pools.values()].flatMap(({ vms }) => [...vms].map((vmid) => `/vms/${vmid}`));
    const paths = [...topLevelPaths, ...access.acl.map((entry) => entry.path), ...pooled];
    const held = paths.map((each) => [each, access.permissions(id, each)] as const);
    return Object.fromEntries(held.filter(([, permissions]) => Object.keys(permissions).length > 0));
  }),
];
