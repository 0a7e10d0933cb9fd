/** The releases of our own add-ons, by their settings. */
export const OUR_RELEASES = {
  autoscaler: "kproximate",
  flux: "flux",
  loadBalancer: "metallb",
  volumes: "proxmox-csi-plugin",
} as const;
