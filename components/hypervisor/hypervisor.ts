import * as pulumi from "@pulumi/pulumi";
import type { Prerequisites } from "../pulumi/after";
import type { Allowances } from "../settings/allowances";
import type { Placement } from "../settings/placement";
import type { MachinePlan, PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import type { Shape, System } from "./control";
import { vmNotes, type Build, type Contact } from "./vm-notes";

export interface HypervisorArgs {
  settings: Settings;
  /** The settings with every secret known. */
  resolvedSettings: pulumi.Output<Settings>;
  plan: MachinePlan;
  /** Marks what is ours. Whatever is made from it waits for the ledger's consent. */
  clusterId: pulumi.Output<string>;
  placement: pulumi.Output<Placement>;
  allowances: pulumi.Output<Allowances>;
  /** The address of the API that the ledger found answering. Empty if it does not know. */
  endpoint: pulumi.Output<string>;
  retention: pulumi.Output<Retention>;
  /** With each new number, what the hosts should have is made again. */
  siteLosses: pulumi.Output<number>;
  /** What a file waits for, since the teardown deletes it. */
  afterTeardown: Prerequisites;
}

export interface Retention {
  /** False while state would still have the provider delete machines and files. */
  isRetained: boolean;
  /** Hosts that have been out of service since then, so that the provider may still try to delete a file there. */
  unretainedOn: string[];
}

export interface Placed {
  planned: PlannedMachine;
  host: pulumi.Output<string>;
}

/** What the ledger knows of one machine. */
export interface KnownMachine {
  /** Changes when, and only when, the machine is made anew. */
  identity: string;
  /** True in the run that makes it anew. */
  isRemade: boolean;
  /** Where it is now. */
  host: string;
  hasMoved: boolean;
  isRetained: boolean;
  /** Set in a run that is to rebuild it. */
  rebuild?: { build: Build; host: string };
  /** What the steps that run once for each machine are tied to. */
  trigger: string;
  contact?: Contact;
  /** As the machine's notes have it. */
  hostKey?: string;
  build?: Build;
  /** It was found so. Should Pulumi take it up again, its notes must go on saying that. */
  isSetUp: boolean;
}

/** `keys` and `cloudConfig` count at first boot only: nothing but a rebuild brings a change of them to the machine. */
export interface MachineSpec extends Placed {
  /** Public keys for `guest.user`. */
  keys: pulumi.Output<string[]>;
  cloudConfig?: pulumi.Output<string>;
  /** The public half of the one in `cloudConfig`. */
  hostKey?: pulumi.Output<string>;
  protect: boolean;
  record: pulumi.Output<KnownMachine>;
  prerequisites: Prerequisites;
}

/** A machine that state had lost has another key than the one that state has made for it since. Its notes tell. */
export function hostKeyOf({ hostKey, record }: MachineSpec): pulumi.Output<string> | undefined {
  return hostKey && record.apply((known) => (known.hostKey ? pulumi.output(known.hostKey) : hostKey));
}

export function vmNotesOf(spec: MachineSpec, record: KnownMachine): pulumi.Output<string> {
  const { identity, build, isSetUp } = record;
  return pulumi
    .output(hostKeyOf(spec) ?? record.hostKey)
    .apply((hostKey) => vmNotes({ identity, build, hostKey, isUnprovisioned: !isSetUp }));
}

/** A provider makes a machine, and makes it again for a new identity. It never deletes one. */
export function lifeOptions({ protect }: MachineSpec, record: KnownMachine): pulumi.ResourceOptions {
  return {
    retainOnDelete: record.isRetained,
    replacementTrigger: record.identity,
    protect: (protect && !record.isRemade) || undefined,
  };
}

/** How a guest finds its further cards and disks. */
export interface Devices {
  /** Empty for a clone, which takes its cards in their order. */
  macs: string[];
  /** For each extra disk: the paths that it may have. */
  disks: string[][];
}

export interface Machine {
  made: Prerequisites;
  /** Of the resource that makes it. Unknown when Pulumi is about to make or replace that. */
  resourceId: pulumi.Output<string>;
  address: pulumi.Output<string>;
  devices: pulumi.Output<Devices>;
  shape: WantedShape;
  /** Secret. What a rebuild would put on it. */
  system(): pulumi.Output<System>;
}

/** Each part is known by itself, so that one which a preview cannot know hides no other. */
export type WantedShape = Pick<Shape, "hardware" | "details"> & { [Part in keyof Shape]: pulumi.Input<Shape[Part]> };

export interface TemplateSpec {
  copies: Placed[];
  keys: pulumi.Output<string[]>;
  /** For a clone on that host. */
  cloudConfigOn(host: string): pulumi.Output<string>;
  /** When any of this changes, the clones that exist are left behind with the old. */
  versionAndToken: Record<string, string | number>;
  /** What a new cloud-config waits for. */
  prerequisites: Prerequisites;
  /** With the autoscaler: the name that it finds the template by, and what the names of its clones open with. */
  autoscaling?: { templateName: pulumi.Output<string>; nodePrefix: pulumi.Output<string> };
}

export interface Template {
  info: pulumi.Output<{ name: string; id: number }>;
  ready: Prerequisites;
  /** Secret. With `autoscaling`. */
  autoscalerAccess?: pulumi.Output<PodAccess>;
}

/** How an add-on's pod reaches the hypervisor. */
export interface PodAccess {
  endpoint: string;
  /** `user@realm!name=secret`. */
  apiToken: string;
  /** The CA of the API's certificate, as PEM. Empty with `proxmox.insecure`. */
  authority: string;
}

export interface Volumes {
  /** Secret. */
  access: pulumi.Output<PodAccess>;
  ownerId: pulumi.Output<number>;
  ready: Prerequisites;
}

/** Makes machines and templates. It takes cloud-config as text, and knows nothing of Kubernetes. */
export interface Hypervisor {
  /** False when a new machine can be given no more than a user, keys and an address. */
  readonly deliversCloudConfig: boolean;
  /** What every machine rests on. It is deleted after them. */
  readonly ready: pulumi.Resource;
  machine(name: string, spec: MachineSpec, parent: pulumi.Resource): Machine;
  template(name: string, spec: TemplateSpec, parent: pulumi.Resource): Template;
  devicesOfClones(template: PlannedMachine, host: pulumi.Input<string>): pulumi.Output<Devices>;
  /** Absent where there is no CSI plugin. */
  volumes?(name: string, parent: pulumi.Resource): Volumes;
}
