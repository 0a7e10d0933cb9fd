import { VmLegacy, type VmLegacyArgs } from "@pulumi/proxmoxve";
import type * as pulumi from "@pulumi/pulumi";
import { gate } from "../../gate";
import type { Datacenter } from "./datacenter";
import type { Source } from "./source";
import { vmArgs, type VmSpec } from "./vm-args";

/** More disks than this at once on one storage, and Proxmox's lock on it times out. */
const AT_ONCE_PER_DATASTORE = 4;

type VmOptions = Omit<pulumi.CustomResourceOptions, "dependsOn"> & { dependsOn: pulumi.Resource[] };

/** Where every VM is made, a few at a time per storage. */
export class Workshop {
  private readonly madeOn = new Map<string, VmLegacy[]>();

  constructor(
    readonly datacenter: Datacenter,
    readonly source: Source,
  ) {}

  vm(name: string, spec: VmSpec, more: Partial<VmLegacyArgs>, opts: VmOptions): VmLegacy {
    const { datacenter, source } = this;
    const extras = spec.planned.settings.extraDisks.flatMap(({ datastore }) => datastore ?? []);
    const queues = [...new Set([datacenter.proxmox.diskDatastore, ...extras])].map((datastore) =>
      this.queueOf(datastore),
    );
    const ahead = queues.flatMap((queue) => queue.at(-AT_ONCE_PER_DATASTORE) ?? []);
    const vm = new VmLegacy(
      name,
      { ...vmArgs(datacenter, source, spec), ...more },
      {
        ...opts,
        provider: datacenter.provider,
        dependsOn: gate(datacenter.ready, source.readyOn(spec.host), ...opts.dependsOn, ...ahead),
        // Created first, the successor would adopt the old VM by its id, and then be deleted in its place.
        deleteBeforeReplace: true,
      },
    );
    for (const queue of queues) queue.push(vm);
    return vm;
  }

  private queueOf(datastore: string): VmLegacy[] {
    if (!this.madeOn.has(datastore)) this.madeOn.set(datastore, []);
    return this.madeOn.get(datastore)!;
  }
}
