import type * as pulumi from "@pulumi/pulumi";
import type { Hypervisor, HypervisorArgs } from "./hypervisor";
import { libvirtHypervisor } from "./libvirt";
import { proxmoxHypervisor } from "./proxmox";

export function createHypervisor(name: string, args: HypervisorArgs, parent: pulumi.Resource): Hypervisor {
  return (args.settings.libvirt ? libvirtHypervisor : proxmoxHypervisor)(name, args, parent);
}
