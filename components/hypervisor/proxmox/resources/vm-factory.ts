import { VmLegacy, type VmLegacyArgs } from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../../pulumi/after";
import type { PlannedMachine } from "../../../settings/plan";
import type { Datacenter } from "./datacenter";
import type { Files } from "./files";
import { type Snippet, uploadSnippet } from "./snippet";
import type { Source } from "./source";
import { vmArgs, type VmSpec } from "./vm-args";

/** More disks than this at once on one storage, and Proxmox's lock on it times out. */
const AT_ONCE_PER_DATASTORE = 4;

/** Each upload is an SSH login. sshd drops some once ten are pending, and the provider does not try again. */
const UPLOADS_AT_ONCE = 6;

interface VmOptions extends Omit<pulumi.CustomResourceOptions, "dependsOn"> {
  dependsOn: (pulumi.Resource | Prerequisites)[];
  /** Its host is out of service, so the provider must see no edit. */
  isFrozen: boolean;
}

/** Where every VM is made, a few at a time per storage. */
export class VmFactory {
  private readonly madeOn = new Map<string, Prerequisites[]>();
  private readonly uploads: Prerequisites[] = [];

  constructor(
    readonly datacenter: Datacenter,
    readonly files: Files,
    readonly sourceOf: (machine: PlannedMachine) => Source,
  ) {}

  /** Takes a place in the queues at once, since the VM itself is declared late. Gives what declares it. */
  enqueue(
    planned: PlannedMachine,
  ): (name: string, spec: VmSpec, more: Partial<VmLegacyArgs>, opts: VmOptions) => VmLegacy {
    const [{ datacenter }, source] = [this, this.sourceOf(planned)];
    const { diskDatastore = datacenter.proxmox.diskDatastore } = planned.settings;
    const extras = planned.settings.extraDisks.flatMap(({ datastore }) => datastore ?? []);
    const queues = [...new Set([diskDatastore, ...extras])].map((datastore) => this.queueOf(datastore));
    const ahead = queues.flatMap((queue) => queue.at(-AT_ONCE_PER_DATASTORE) ?? []);
    const [made, setMade] = pulumi.deferredOutput<never[]>();
    for (const queue of queues) queue.push(made);

    return (name, spec, more, { isFrozen, ...opts }) => {
      const args = { ...vmArgs(datacenter, source, spec), ...more };
      const vm = new VmLegacy(name, args, {
        ...opts,
        ...(isFrozen && { ignoreChanges: [...Object.keys(args), "clone", "started"] }),
        provider: datacenter.provider,
        dependsOn: after(datacenter.ready, source.readyOn(spec.host), ...opts.dependsOn, ...ahead),
        // Created first, the new one would adopt the old VM by its id, and then be deleted in its place.
        deleteBeforeReplace: true,
      });
      setMade(after(vm));
      return vm;
    };
  }

  upload(name: string, snippet: Snippet, parent: pulumi.Resource): Prerequisites {
    const file = uploadSnippet(name, this, snippet, { parent, dependsOn: this.uploads.at(-UPLOADS_AT_ONCE) });
    this.uploads.push(file);
    return file;
  }

  private queueOf(datastore: string): Prerequisites[] {
    if (!this.madeOn.has(datastore)) this.madeOn.set(datastore, []);
    return this.madeOn.get(datastore)!;
  }
}
