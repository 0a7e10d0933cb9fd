import type * as pulumi from "@pulumi/pulumi";
import type { Prerequisites } from "../pulumi/after";
import type { Inherited } from "../settings/inherited";
import type { Placement } from "../settings/placement";
import type { Plan, PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import type { Shape } from "./control";

export interface HypervisorArgs {
  settings: Settings;
  /** The settings with every secret known. */
  resolvedSettings: pulumi.Output<Settings>;
  plan: Plan;
  /** Marks what is ours. Whatever is made from it waits for the ledger's consent. */
  clusterId: pulumi.Output<string>;
  placement: pulumi.Output<Placement>;
  inherited: pulumi.Output<Inherited>;
}

export interface Placed {
  planned: PlannedMachine;
  host: pulumi.Output<string>;
}

/** What the ledger knows of one machine. */
export interface MachineFacts {
  /** Changes when, and only when, the machine is made anew. */
  identity: string;
  /** True in the run that makes it anew. */
  isRemade: boolean;
  /** Where it is now. */
  host: string;
  hasMoved: boolean;
  /** False only while state has an earlier format, which lets the provider delete it. */
  isRetained: boolean;
}

/** `keys` and `cloudConfig` count at first boot only: no later change to them touches the machine. */
export interface MachineSpec extends Placed {
  /** Public keys for `guest.user`. */
  keys: pulumi.Output<string[]>;
  cloudConfig?: pulumi.Output<string>;
  protect: boolean;
  record: pulumi.Output<MachineFacts>;
  prerequisites: Prerequisites;
}

/** A provider makes a machine, and makes it again for a new identity. It never deletes one. */
export function lifeOptions({ protect }: MachineSpec, record: MachineFacts): pulumi.ResourceOptions {
  return {
    retainOnDelete: record.isRetained,
    replacementTrigger: record.identity,
    protect: (protect && !record.isRemade) || undefined,
  };
}

export interface Machine {
  made: Prerequisites;
  /** Of the resource that makes it. Unknown when Pulumi is about to make or replace that. */
  resourceId: pulumi.Output<string>;
  address: pulumi.Output<string>;
  shape: WantedShape;
}

/** Each part is known by itself, so that one which a preview cannot know hides no other. */
export type WantedShape = Pick<Shape, "hardware" | "details"> & { [Part in keyof Shape]: pulumi.Input<Shape[Part]> };

export interface TemplateSpec {
  copies: Placed[];
  keys: pulumi.Output<string[]>;
  cloudConfig: pulumi.Output<string>;
  /** When any of this changes, the clones that exist are left behind with the old. */
  versionAndToken: Record<string, string | number>;
  /** What a new `cloudConfig` waits for. */
  prerequisites: Prerequisites;
  /** With the autoscaler: the name that it finds the template by, and what the names of its clones open with. */
  autoscaling?: { templateName: pulumi.Output<string>; nodePrefix: pulumi.Output<string> };
}

export interface Template {
  info: pulumi.Output<{ name: string; id: number }>;
  resources: pulumi.Resource[];
  /** Secret. With `autoscaling`: what the autoscaler logs in to the hypervisor with. */
  autoscalerToken?: pulumi.Output<string>;
}

/** Makes machines and templates. It takes cloud-config as text, and knows nothing of Kubernetes. */
export interface Hypervisor {
  /** False when a new machine can be given no more than a user, keys and an address. */
  readonly deliversCloudConfig: boolean;
  /** What every machine rests on. It is deleted after them. */
  readonly ready: pulumi.Resource;
  machine(name: string, spec: MachineSpec, parent: pulumi.Resource): Machine;
  template(name: string, spec: TemplateSpec, parent: pulumi.Resource): Template;
}
