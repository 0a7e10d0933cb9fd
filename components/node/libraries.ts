// The .sh files that each kind of script draws on.
import type { Distribution } from "../distribution/contract";

type WithScripts = Pick<Distribution, "scripts">;

export const GUEST_LIBRARIES = ["guest", "commands", "proxy", "cards", "disks"].map((name) => `node/${name}`);

export function nodeLibraries({ scripts: { node, admin, server } }: WithScripts, role: "server" | "worker"): string[] {
  const forServers = role === "server" ? [admin, ...(server ? [server] : []), "node/api-address"] : [];
  return [
    ...GUEST_LIBRARIES,
    "node/clone",
    "node/download",
    "node/drop-ins",
    "node/prepare",
    "node/patch",
    "node/node",
    "node/renewal",
    node,
    ...forServers,
  ];
}

export function adminLibraries({ scripts }: WithScripts): string[] {
  return [scripts.admin, "node/drain", "node/admin", "addons/addon", "addons/attachments"];
}

export function observerLibraries({ scripts }: WithScripts): string[] {
  return [scripts.node, scripts.admin, "addons/addon", "node/renewal", "plan/observe"];
}
