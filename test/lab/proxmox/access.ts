import { ApiError, fail } from "./api/errors";
import { builtInRoles, type Version } from "./privileges";

export const superuser = "root@pam";

export interface User {
  enable: number;
  expire: number;
  comment?: string;
}

export interface Token {
  secret: string;
  privsep: number;
  expire: number;
  comment?: string;
}

export interface AclEntry {
  path: string;
  type: "user" | "token";
  ugid: string;
  roleid: string;
  propagate: number;
}

export interface Pool {
  comment?: string;
  vms: Set<number>;
}

/** Privilege names, each with 1 if it propagates to the paths below and 0 if not. */
export type Permissions = Record<string, number>;

export function ownerOf(id: string): string {
  return id.replace(/!.*/, "");
}

/** Users, tokens, roles, pools and the ACL, and the privileges that follow from them. */
export class Access {
  readonly users = new Map<string, User>([[superuser, { enable: 1, expire: 0 }]]);
  /** Keyed by `user@realm!name`. */
  readonly tokens = new Map<string, Token>();
  readonly pools = new Map<string, Pool>();
  readonly roles: Map<string, string[]>;
  acl: AclEntry[] = [];

  constructor(version: Version) {
    this.roles = builtInRoles(version);
  }

  user(id: string): User {
    return this.users.get(id) ?? fail(`no such user ('${id}')`);
  }

  token(id: string): Token {
    return this.tokens.get(id) ?? fail(`no such token '${id.replace(/.*!/, "")}' for user '${ownerOf(id)}'`);
  }

  role(id: string): string[] {
    return this.roles.get(id) ?? fail(`role '${id}' does not exist`);
  }

  pool(id: string): Pool {
    return this.pools.get(id) ?? fail(`pool '${id}' does not exist`);
  }

  poolOf(vmId: number): string | undefined {
    return [...this.pools].find(([, pool]) => pool.vms.has(vmId))?.[0];
  }

  /** Returns the id of the token in an Authorization header. */
  authenticate(header: string | undefined): string {
    const [, id, secret] = /^PVEAPIToken[= ](.+)=(.*)$/.exec(header ?? "") ?? [];
    if (!id) throw new ApiError(401, "No ticket");
    const [token, user] = [this.tokens.get(id), this.users.get(ownerOf(id))];
    const expired = [token, user].some((holder) => holder?.expire && holder.expire * 1000 < Date.now());
    if (!user?.enable || token?.secret !== secret || expired) throw new ApiError(401, "Authentication failed!");
    return id;
  }

  permissions(id: string, path: string): Permissions {
    if (id === superuser) return Object.fromEntries(this.role("Administrator").map((name) => [name, 1]));
    const token = this.tokens.get(id);
    if (!token) return this.granted(id, path);
    const owners = this.permissions(ownerOf(id), path);
    if (!token.privsep) return owners;
    const own = Object.entries(this.granted(id, path)).filter(([name]) => name in owners);
    return Object.fromEntries(own.map(([name, propagate]) => [name, propagate && (owners[name] ?? 0)]));
  }

  private granted(id: string, path: string): Permissions {
    const pool = path.startsWith("/vms/") ? this.poolOf(Number(path.slice("/vms/".length))) : undefined;
    const fromPool = pool ? this.entriesAt(id, `/pool/${pool}`).map((entry) => ({ ...entry, propagate: 0 })) : [];
    const entries = [...fromPool, ...this.entriesAt(id, path)];
    if (entries.some(({ roleid }) => roleid === "NoAccess")) return {};
    const permissions: Permissions = {};
    for (const { roleid, propagate } of entries) {
      for (const name of this.roles.get(roleid) ?? []) permissions[name] ||= propagate;
    }
    return permissions;
  }

  /** Entries on a deeper path replace those above it; they do not add to them. */
  private entriesAt(id: string, path: string): AclEntry[] {
    const isAbove = (entry: AclEntry): boolean => entry.path === "/" || path.startsWith(`${entry.path}/`);
    const reaching = this.acl.filter((e) => e.ugid === id && (e.path === path || (e.propagate && isAbove(e))));
    const deepest = Math.max(...reaching.map((entry) => entry.path.length));
    return reaching.filter((entry) => entry.path.length === deepest);
  }
}
