import type { Control } from "./control";
import { type LibvirtAccess, libvirtControl } from "./libvirt/control";
import type { Access } from "./proxmox/api/client";
import { proxmoxControl } from "./proxmox/api/control";

/** How to reach the hypervisor. It has one of the two. */
export interface HypervisorAccess {
  proxmox?: Access;
  libvirt?: LibvirtAccess;
}

export function controlOf({ proxmox, libvirt }: HypervisorAccess, clusterId: string): Control {
  return libvirt ? libvirtControl(libvirt, clusterId) : proxmoxControl(proxmox!, clusterId);
}
