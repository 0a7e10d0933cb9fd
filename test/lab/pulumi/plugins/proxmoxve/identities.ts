import type { ResourceType } from "../provider";
import { type Properties, secret } from "../values";
import { api, ifMissing, type Parameters } from "./client";

type Identity = Record<"roleId" | "userId" | "tokenName" | "path" | "comment", string> & {
  privileges: string[];
  propagate?: boolean;
  privilegesSeparation?: boolean;
};

/** Something that lives at a path of its own under /access. `keys` are the inputs that make up that path. */
function accessType(
  keys: string[],
  pathOf: (identity: Identity) => string,
  fieldsOf: (identity: Identity) => Parameters,
  create: (identity: Identity, fields: Parameters) => Promise<Properties | null>,
): ResourceType {
  return {
    bridged: true,
    computed: [],
    check: (inputs) => inputs,
    replacedBy: (input) => keys.includes(input),
    async create(inputs) {
      const identity = inputs as Identity;
      return { id: pathOf(identity), outputs: { ...(await create(identity, fieldsOf(identity))) } };
    },
    update: (inputs) => api("PUT", pathOf(inputs as Identity), fieldsOf(inputs as Identity)).then(() => ({})),
    delete: async (state) => void (await api("DELETE", pathOf(state as Identity)).catch(ifMissing)),
    read: (state) => api("GET", pathOf(state as Identity)).then(() => ({}), ifMissing),
  };
}

export const roleType = accessType(
  ["roleId"],
  ({ roleId }) => `/access/roles/${roleId}`,
  ({ privileges }) => ({ privs: privileges.join() }),
  ({ roleId }, fields) => api("POST", "/access/roles", { roleid: roleId, ...fields }),
);

export const userType = accessType(
  ["userId"],
  ({ userId }) => `/access/users/${userId}`,
  ({ comment }) => ({ comment }),
  ({ userId }, fields) => api("POST", "/access/users", { userid: userId, ...fields }),
);

const tokenPath = ({ userId, tokenName }: Identity): string => `/access/users/${userId}/token/${tokenName}`;

export const tokenType: ResourceType = {
  ...accessType(
    ["userId", "tokenName"],
    tokenPath,
    ({ comment, privilegesSeparation = true }) => ({ comment, privsep: Number(privilegesSeparation) }),
    async (token, fields) => {
      const made = await api<Record<string, string>>("POST", tokenPath(token), fields);
      return { value: secret(`${made["full-tokenid"]}=${made.value}`) };
    },
  ),
  computed: ["value"],
};

async function setAcl(inputs: Properties, more?: Parameters): Promise<Properties> {
  const { path, roleId, userId, propagate = true } = inputs as Identity;
  await api("PUT", "/access/acl", { path, roles: roleId, users: userId, propagate: Number(propagate), ...more });
  return {};
}

export const aclType: ResourceType = {
  bridged: true,
  computed: [],
  check: (inputs) => inputs,
  replacedBy: (input) => input !== "propagate",
  create: async (acl) => ({ id: [acl.path, acl.userId, acl.roleId].join("?"), outputs: await setAcl(acl) }),
  update: (acl) => setAcl(acl),
  delete: async (acl) => void (await setAcl(acl, { delete: 1 })),
  async read({ path, roleId, userId }) {
    const entries = await api<Record<string, string>[]>("GET", "/access/acl");
    return entries.some((it) => it.path === path && it.roleid === roleId && it.ugid === userId) ? {} : undefined;
  },
};
