import { accessSync, constants, existsSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { allGiven } from "../group-settings";
import type { Problem } from "../problems";
import { withoutRepeat } from "../recovery";
import type { Settings } from "../schema";

export const STALE_AGENT: Problem = {
  path: "SSH_AUTH_SOCK",
  fix: "no SSH agent answers there, which fails every step on a node; start the agent, or unset the variable",
};

/** What the machine that runs Pulumi must have. */
export function* localRules(settings: Settings): Iterable<Problem> {
  const { ansible, controlPlane, proxmox, libvirt } = settings;
  const images = allGiven(settings, "image").map(([path, { file }]) => [`${path}.file`, file] as const);
  const snapshot = controlPlane?.restore?.includes("/") ? withoutRepeat(controlPlane.restore) : undefined;
  const files = {
    ...Object.fromEntries(images),
    "ansible.playbook": ansible?.playbook,
    "controlPlane.restore": snapshot,
  };
  for (const [path, value] of Object.entries(files)) {
    if (!value || isFile(value, constants.R_OK)) continue;
    const cause = value.startsWith("~") ? "only a shell expands ~" : "no such file can be read";
    yield { path, value, fix: `${cause}; give a full path, or one from the project's folder` };
  }

  const hasAnsible = (folder: string): boolean => isFile(join(folder, "ansible-playbook"), constants.X_OK);
  if (ansible && proxmox?.preflight !== false && !process.env.PATH?.split(delimiter).some(hasAnsible)) {
    yield { path: "ansible", fix: "ansible-playbook is not on PATH; install Ansible on the machine that runs Pulumi" };
  }
  // On Proxmox the preflight tries the socket itself.
  const agent = process.env.SSH_AUTH_SOCK;
  if (libvirt && agent && !existsSync(agent)) yield { ...STALE_AGENT, warning: true };
}

function isFile(path: string, access: number): boolean {
  try {
    accessSync(path, access);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
