import type * as pulumi from "@pulumi/pulumi";
import type { Hypervisor, HypervisorArgs } from "../hypervisor";
import { usesSnippets } from "./needs";
import { openDatacenter } from "./resources/datacenter";
import { diskPathsOf } from "./resources/disks";
import { Files } from "./resources/files";
import { createMachine } from "./resources/machine";
import { openVolumes } from "./resources/pod-access";
import { openSources } from "./resources/source";
import { createTemplate } from "./resources/template";
import { VmFactory } from "./resources/vm-factory";

export function proxmoxHypervisor(name: string, args: HypervisorArgs, owner: pulumi.Resource): Hypervisor {
  const datacenter = openDatacenter(name, args, owner);
  const files = new Files(name, datacenter, owner);
  const factory = new VmFactory(datacenter, files, openSources(name, datacenter, files, owner));
  return {
    deliversCloudConfig: usesSnippets(args.settings),
    ready: datacenter.ready,
    machine: (machineName, spec, parent) => createMachine(machineName, factory, spec, parent),
    template: (templateName, spec, parent) => createTemplate(templateName, factory, spec, parent),
    devicesOfClones: (planned, host) =>
      factory
        .sourceOf(planned)
        .layoutOn(host)
        .apply((layout) => ({ macs: [], disks: diskPathsOf(datacenter, planned, layout) })),
    volumes: (volumesName, parent) => openVolumes(volumesName, datacenter, parent),
  };
}
