import type * as pulumi from "@pulumi/pulumi";
import type { Settings } from "../settings/schema";
import type { HypervisorAccess } from "./access";
import type { Hypervisor, HypervisorArgs } from "./hypervisor";
import { libvirtHypervisor } from "./libvirt";
import { libvirtAccess } from "./libvirt/virsh";
import { proxmoxHypervisor } from "./proxmox";
import { accessTo } from "./proxmox/api/client";

export function hypervisorAccess(settings: Settings): HypervisorAccess {
  return settings.libvirt ? { libvirt: libvirtAccess(settings.libvirt) } : { proxmox: accessTo(settings.proxmox!) };
}

export function createHypervisor(name: string, args: HypervisorArgs, parent: pulumi.Resource): Hypervisor {
  return (args.settings.libvirt ? libvirtHypervisor : proxmoxHypervisor)(name, args, parent);
}
