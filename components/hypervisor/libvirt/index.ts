import * as pulumi from "@pulumi/pulumi";
import type { Hypervisor, HypervisorArgs } from "../hypervisor";
import { openHost } from "./host";
import { createMachine } from "./machine";
import { createTemplate } from "./template";
import { diskPathsOf } from "./xml";

export function libvirtHypervisor(name: string, args: HypervisorArgs, owner: pulumi.Resource): Hypervisor {
  const host = openHost(name, args, args.settings.libvirt!, owner);
  return {
    deliversCloudConfig: true,
    ready: host.image,
    machine: (machineName, spec, parent) => createMachine(machineName, host, spec, parent),
    devicesOfClones: (planned) => pulumi.output({ macs: [], disks: diskPathsOf(planned) }),
    template: (templateName, spec, parent) => createTemplate(templateName, host, spec, parent),
  };
}
