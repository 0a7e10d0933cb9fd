import type * as pulumi from "@pulumi/pulumi";
import type { Hypervisor, HypervisorArgs } from "../hypervisor";
import { openDatacenter } from "./datacenter";
import { Files } from "./files";
import { createMachine } from "./machine";
import { usesSnippets } from "./needs";
import { openSource } from "./source";
import { createTemplate } from "./template";
import { VmFactory } from "./vm-factory";
import { openVolumes } from "./volume-access";

export function proxmoxHypervisor(name: string, args: HypervisorArgs, owner: pulumi.Resource): Hypervisor {
  const datacenter = openDatacenter(name, args, owner);
  const files = new Files(name, datacenter, owner);
  const factory = new VmFactory(datacenter, files, openSource(name, datacenter, files, owner));
  return {
    deliversCloudConfig: usesSnippets(args.settings),
    ready: datacenter.ready,
    machine: (machineName, spec, parent) => createMachine(machineName, factory, spec, parent),
    template: (templateName, spec, parent) => createTemplate(templateName, factory, spec, parent),
    volumes: (volumesName, parent) => openVolumes(volumesName, datacenter, parent),
  };
}
