import { randomUUID } from "node:crypto";
import { ownerOf, type Token } from "../access";
import type { Call } from "../api/call";
import { badParameters, fail } from "../api/errors";
import { flag, integer, matching, text } from "../api/parameters";
import { type Route, route } from "../api/router";

const bit = flag.transform(Number).optional();
const [expire, note] = [integer.optional(), text.optional()];
const userFields = { enable: bit, expire, comment: note, email: note, firstname: note, lastname: note, keys: note };
const groups = matching(/^$/, "no such group").optional();
const tokenFields = { privsep: bit, expire, comment: note };

function requireUserAllocation(call: Call, userId: string): void {
  call.require(`/access/realm/${userId.replace(/.*@/, "")}`, "Realm.AllocateUser");
  call.require("/access/groups", "User.Modify");
}

/** The user in the path, whose tokens the caller may manage. A token does not count as its own user. */
function tokenOwner(call: Call): string {
  const userId = call.segment("userid");
  if (userId !== call.user) call.require("/access/groups", "User.Modify");
  call.datacenter.access.user(userId);
  return userId;
}

function tokenInPath(call: Call): string {
  return `${tokenOwner(call)}!${call.segment("tokenid")}`;
}

function withoutSecret({ privsep, expire, comment }: Token): object {
  return { privsep, expire, comment };
}

function forget({ datacenter: { access } }: Call, isGone: (id: string) => boolean): void {
  for (const id of [...access.tokens.keys()].filter(isGone)) access.tokens.delete(id);
  access.acl = access.acl.filter(({ ugid }) => !isGone(ugid));
}

const tokenPath = "/access/users/{userid}/token/{tokenid}";

export const userRoutes: Route[] = [
  route("GET /access/users", { full: bit, enabled: bit }, (call) =>
    [...call.datacenter.access.users]
      .filter(([id]) => id === call.user || call.can("/access/groups", "User.Modify", "Sys.Audit"))
      .map(([userid, user]) => ({ userid, ...user })),
  ),

  route(
    "POST /access/users",
    { ...userFields, groups, userid: matching(/^[^\s:/]+@(pve|pam)$/).max(64), password: text.min(8).optional() },
    (call, { userid, enable = 1, expire = 0, comment }) => {
      requireUserAllocation(call, userid);
      const { users } = call.datacenter.access;
      if (users.has(userid)) fail(`create user failed: user '${userid}' already exists`);
      users.set(userid, { enable, expire, comment });
    },
  ),

  route("GET /access/users/{userid}", {}, (call) => {
    call.require("/access/groups", "User.Modify", "Sys.Audit");
    return { ...call.datacenter.access.user(call.segment("userid")), groups: [] };
  }),

  route("PUT /access/users/{userid}", { ...userFields, groups, append: bit }, (call, edit) => {
    call.require("/access/groups", "User.Modify");
    const user = call.datacenter.access.user(call.segment("userid"));
    const { enable, expire, comment } = { ...user, ...edit };
    Object.assign(user, { enable, expire, comment });
  }),

  route("DELETE /access/users/{userid}", {}, (call) => {
    const userId = call.segment("userid");
    requireUserAllocation(call, userId);
    call.datacenter.access.user(userId);
    call.datacenter.access.users.delete(userId);
    forget(call, (id) => ownerOf(id) === userId);
  }),

  route("GET /access/users/{userid}/token", {}, (call) => {
    const userId = tokenOwner(call);
    return [...call.datacenter.access.tokens]
      .filter(([id]) => ownerOf(id) === userId)
      .map(([id, token]) => ({ tokenid: id.slice(userId.length + 1), ...withoutSecret(token) }));
  }),

  route(`POST ${tokenPath}`, tokenFields, (call, { privsep = 1, expire = 0, comment }) => {
    const [id, { tokens }] = [tokenInPath(call), call.datacenter.access];
    if (!/![a-z][\w.-]+$/i.test(id)) throw badParameters({ tokenid: "value does not match the regex pattern" });
    if (tokens.has(id)) throw badParameters({ tokenid: "Token already exists." });
    const token = { secret: randomUUID(), privsep, expire, comment };
    tokens.set(id, token);
    return { "full-tokenid": id, value: token.secret, info: withoutSecret(token) };
  }),

  route(`GET ${tokenPath}`, {}, (call) => withoutSecret(call.datacenter.access.token(tokenInPath(call)))),

  route(`PUT ${tokenPath}`, tokenFields, (call, edit) =>
    withoutSecret(Object.assign(call.datacenter.access.token(tokenInPath(call)), edit)),
  ),

  route(`DELETE ${tokenPath}`, {}, (call) => {
    const tokenId = tokenInPath(call);
    call.datacenter.access.token(tokenId);
    forget(call, (id) => id === tokenId);
  }),
];
