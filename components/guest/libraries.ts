// The .sh files that each kind of script draws on.
import type { Distribution } from "../distribution/contract";

type WithScripts = Pick<Distribution, "scripts">;

export const GUEST_LIBRARIES = ["guest", "commands", "proxy", "cards", "disks", "firewall"].map(
  (name) => `guest/${name}`,
);

export function nodeLibraries(
  { scripts: { node, admin, server, rotation } }: WithScripts,
  role: "server" | "worker",
): string[] {
  const forServers =
    role === "server" ? [admin, server ?? [], rotation ?? [], "guest/api-address", "backup/setup"].flat() : [];
  return [
    ...GUEST_LIBRARIES,
    "guest/clone",
    "guest/download",
    "guest/drop-ins",
    "guest/prepare",
    "guest/patch",
    "guest/node",
    "guest/renewal",
    node,
    ...forServers,
  ];
}

export function adminLibraries({ scripts }: WithScripts): string[] {
  return [scripts.admin, "guest/drain", "guest/admin", "addons/addon", "addons/attachments"];
}

export function observerLibraries({ scripts }: WithScripts): string[] {
  return [scripts.node, scripts.admin, "addons/addon", "guest/renewal", "rollout/observe"];
}
