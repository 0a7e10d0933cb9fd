import * as pulumi from "@pulumi/pulumi";
import { cloneConfig } from "../cloudinit/cloud-config";
import { nodePrefix, type Scaling, templateName } from "./addons/kproximate";
import { ClusterContext } from "./cluster-context";
import type { TemplateSpec } from "./hypervisor/hypervisor";
import { existingCluster, type Membership } from "./node/membership";
import { cloneScript, plainCloneScript } from "./node/node-scripts";
import { wayOutAtFirstBoot } from "./node/way-out";
import { after, type Prerequisites } from "./pulumi/after";
import { unlessAbsent } from "./pulumi/declare-late";
import type { AddonSetting } from "./settings/addons";
import type { ClusterArgs } from "./settings/args";
import { withoutInherited } from "./settings/inherited";
import { type PlannedMachine, withTopology } from "./settings/plan";

export type WorkerTemplateArgs = Omit<ClusterArgs, "controlPlane" | "workers" | "ansible" | AddonSetting>;

/** How ClusterComponent makes one in the context that it shares with the other parts. */
export interface WorkerTemplatePart {
  context: ClusterContext;
  cluster: Membership | undefined;
  /** Clones get an edit only after the fixed nodes have taken it well. */
  prerequisites: Prerequisites;
}

export interface TemplateInfo {
  name: string;
  id: number;
}

/** A template VM whose cloud-init snippet holds the node token, so that any clone joins under its VM's name. */
export class WorkerTemplate extends pulumi.ComponentResource {
  /** The first copy, where several hosts hold one. */
  readonly info: pulumi.Output<TemplateInfo>;
  /** Secret. What a clone on the first copy's host runs at its first boot. */
  readonly cloudConfig: pulumi.Output<string>;
  readonly ready: Prerequisites;
  /** With the autoscaler: how it finds the template, names its clones and logs in. */
  readonly autoscaling?: { [Key in Exclude<keyof Scaling, "queuePassword">]: pulumi.Output<string> };

  constructor(name: string, args: WorkerTemplateArgs | WorkerTemplatePart, opts?: pulumi.ComponentResourceOptions) {
    super("kubestead:index:WorkerTemplate", name, {}, opts);
    const { context, cluster, prerequisites } = "context" in args ? args : alone(name, args, this);
    const copies = context.plan.templates.map((planned) => ({ planned, host: context.hostOf(planned) }));
    const { planned } = copies[0]!;
    const { workerTemplate, kubernetes, rotate, autoscaler } = context.settings;

    const credentials =
      cluster && workerTemplate!.join
        ? pulumi.output({ role: "worker" as const, endpoint: cluster.endpoint, nodeToken: cluster.nodeToken })
        : undefined;
    const { resolvedSettings, authorizedKeys } = context.groupOf(planned);
    const known = pulumi.all([resolvedSettings, authorizedKeys, credentials]);
    const cloudConfigOn = (host: pulumi.Input<string>): pulumi.Output<string> =>
      pulumi
        .all([known, host, context.hypervisor.devicesOfClones(planned, host)])
        .apply(([[settings, keys, credentials], name, devices]) => {
          const guest = { settings, machine: withTopology(planned, name, settings), keys, devices };
          const script = credentials
            ? cloneScript({ ...guest, credentials, certificatePeriod: 0 })
            : plainCloneScript(guest);
          return cloneConfig(script, wayOutAtFirstBoot(settings), settings.guest.cloudConfig);
        });
    this.cloudConfig = cloudConfigOn(copies[0]!.host);

    const versionAndToken = { version: kubernetes.version ?? "", agentToken: rotate.agentToken };
    const autoscaling = autoscaler && autoscalerNames(context, planned, cluster!);
    const spec = {
      copies,
      keys: authorizedKeys,
      cloudConfigOn,
      versionAndToken,
      prerequisites,
      autoscaling,
    };
    const template = context.hypervisor.template(name, spec, this);
    // The autoscaler's template is made last of all, and what is protected early must not wait for it.
    if (!autoscaling) context.protect(template.info.apply(() => []));
    this.info = template.info;
    this.ready = template.ready;
    this.autoscaling = autoscaling && { ...autoscaling, apiToken: template.autoscalerToken! };

    if (!("context" in args)) context.close(this.ready);
    this.registerOutputs({ template: this.info });
  }
}

function autoscalerNames(
  context: ClusterContext,
  planned: PlannedMachine,
  { nodeToken }: Membership,
): TemplateSpec["autoscaling"] {
  const name = pulumi
    .all([context.groupOf(planned).resolvedSettings, context.inherited, nodeToken, unlessAbsent(context.ledger.patch)])
    .apply(([known, inherited, token, patch]) =>
      templateName(withoutInherited(known, inherited), planned.name, token, patch),
    );
  return {
    templateName: pulumi.unsecret(name),
    nodePrefix: context.ledger.clusterId.apply((id) => nodePrefix(context.settings, id)),
  };
}

function alone(name: string, args: WorkerTemplateArgs, parent: pulumi.Resource): WorkerTemplatePart {
  const context = new ClusterContext(name, { ...args, workerTemplate: args.workerTemplate ?? {} }, parent);
  return { context, cluster: existingCluster(name, context, parent), prerequisites: after() };
}
