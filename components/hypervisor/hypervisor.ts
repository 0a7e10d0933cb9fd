import type * as pulumi from "@pulumi/pulumi";
import type { Prerequisites } from "../pulumi/after";
import type { Inherited } from "../settings/inherited";
import type { Placement } from "../settings/placement";
import type { Plan, PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";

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

/** `keys` and `cloudConfig` count at first boot only: no later change to them touches the machine. */
export interface MachineSpec extends Placed {
  /** Public keys for `guest.user`. */
  keys: pulumi.Output<string[]>;
  cloudConfig?: pulumi.Output<string>;
  protect: boolean;
}

export interface Machine {
  /** Deleting any of these harms the machine. */
  resources: pulumi.Resource[];
  address: pulumi.Output<string>;
  host: pulumi.Output<string>;
  /** Changes when, and only when, the machine is made anew. */
  identity: pulumi.Output<string>;
  /** The step that makes edits of cores, memory and disks take effect, restarting the machine if it must. */
  applyHardware(opts: pulumi.CustomResourceOptions): pulumi.Resource;
}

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
  machine(name: string, spec: MachineSpec, parent: pulumi.Resource): Machine;
  template(name: string, spec: TemplateSpec, parent: pulumi.Resource): Template;
}
