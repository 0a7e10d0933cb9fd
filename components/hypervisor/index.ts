import type * as pulumi from "@pulumi/pulumi";
import type { Hypervisor, HypervisorArgs } from "./hypervisor";
import { proxmoxHypervisor } from "./proxmox";

export function createHypervisor(name: string, args: HypervisorArgs, parent: pulumi.Resource): Hypervisor {
  return proxmoxHypervisor(name, args, parent);
}
