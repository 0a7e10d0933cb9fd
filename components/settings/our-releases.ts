import { usersCertManager } from "./https";
import type { Settings } from "./schema";

/** The releases of our own add-ons, by their settings. */
export const OUR_RELEASES = {
  autoscaler: "kproximate",
  flux: "flux",
  https: "cert-manager",
  loadBalancer: "metallb",
  volumes: "proxmox-csi-plugin",
} as const;

/** The settings that install one. */
export function sectionsWithReleases(settings: Settings): (keyof typeof OUR_RELEASES)[] {
  const sections = Object.keys(OUR_RELEASES) as (keyof typeof OUR_RELEASES)[];
  return sections.filter((section) => settings[section] && !(section === "https" && usersCertManager(settings.charts)));
}
