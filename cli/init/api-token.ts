// The user, the roles and the token that a stack logs in to Proxmox with.
import { randomBytes } from "node:crypto";
import { LOGIN_PRIVILEGES, ROLE_PRIVILEGES } from "../../components/hypervisor/proxmox/needs";
import type { HostLogin } from "./host-login";
import type { Questions } from "./questions";

const USER = "kubestead@pve";

async function agree(questions: Questions, things: string[]): Promise<void> {
  console.log(["This makes on Proxmox, unless it is there:", ...things].join("\n  - "));
  if (questions.interactive && !(await questions.confirm("Go on?"))) throw new Error("stopped; that was not made");
}

function roleInWords(role: string, privileges: string[]): string {
  return `the role ${role}, granted to ${USER} on /, with ${privileges.join(", ")}`;
}

/** A role that is there only gains privileges, since other stacks may rely on it. */
async function grant(login: HostLogin, roleid: string, privileges: string[]): Promise<void> {
  const [roles, privs] = [await login.pvesh<{ roleid: string }[]>("get", "/access/roles"), privileges.join()];
  if (roles.some((it) => it.roleid === roleid))
    await login.pvesh("set", `/access/roles/${roleid}`, { privs, append: "1" });
  else await login.pvesh("create", "/access/roles", { roleid, privs });
  await login.pvesh("set", "/access/acl", { path: "/", users: USER, roles: roleid });
}

/** Its name is new each time: Proxmox shows a secret only once, and an earlier token may be in use. */
export async function makeToken(login: HostLogin, stack: string, questions: Questions): Promise<string> {
  const name = `stack-${stack}-${randomBytes(2).toString("hex")}`;
  await agree(questions, [
    `the user ${USER}, who has no password`,
    roleInWords("Kubestead", ROLE_PRIVILEGES),
    `the API token ${USER}!${name}`,
  ]);
  const users = await login.pvesh<{ userid: string }[]>("get", "/access/users");
  if (!users.some(({ userid }) => userid === USER)) await login.pvesh("create", "/access/users", { userid: USER });
  await grant(login, "Kubestead", ROLE_PRIVILEGES);
  const { value } = await login.pvesh<{ value: string }>("create", `/access/users/${USER}/token/${name}`, {
    privsep: "0",
  });
  return `${USER}!${name}=${value}`;
}

export async function allowLogins(login: HostLogin, questions: Questions): Promise<void> {
  const why = "so that the stack can make a narrow login for the volumes. Whoever has these can grant any privilege";
  await agree(questions, [`${roleInWords("KubesteadLogins", LOGIN_PRIVILEGES)}, ${why}`]);
  await grant(login, "KubesteadLogins", LOGIN_PRIVILEGES);
}
