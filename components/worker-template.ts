import * as pulumi from "@pulumi/pulumi";
import { cloneConfig } from "../cloudinit/cloud-config";
import { nodePrefix } from "./addons/kproximate";
import { egressAtFirstBoot } from "./guest/egress";
import { cloneScript, plainCloneScript } from "./guest/scripts";
import { after, type Prerequisites } from "./pulumi/after";
import type { Autoscaling } from "./resources/addons";
import { ClusterContext } from "./resources/cluster-context";
import { existingCluster, type Membership } from "./resources/membership";
import type { AddonSetting } from "./settings/addons";
import type { ClusterArgs } from "./settings/args";
import { digest } from "./settings/digest";
import { withTopology } from "./settings/plan";

export type WorkerTemplateArgs = Omit<ClusterArgs, "controlPlane" | "workers" | "ansible" | AddonSetting>;

/** How ClusterComponent makes one in the context that it shares with the other parts. */
export interface WorkerTemplatePart {
  context: ClusterContext;
  cluster: Membership | undefined;
  /** Clones get an edit only after the fixed nodes have taken it well. */
  prerequisites: Prerequisites;
  /** With the autoscaler: the name that it finds the template by. */
  templateName?: pulumi.Output<string>;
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
  readonly autoscaling?: Autoscaling;

  constructor(name: string, args: WorkerTemplateArgs | WorkerTemplatePart, opts?: pulumi.ComponentResourceOptions) {
    super("kubestead:index:WorkerTemplate", name, {}, opts);
    const { context, cluster, prerequisites, templateName } = "context" in args ? args : alone(name, args, this);
    const copies = context.plan.templates.map((planned) => ({ planned, host: context.hostOf(planned) }));
    const { planned } = copies[0]!;
    const { workerTemplate, kubernetes, rotate, firewall } = context.settings;

    const credentials =
      cluster && workerTemplate!.join
        ? pulumi.output({ role: "worker" as const, endpoint: cluster.endpoint, nodeToken: cluster.nodeToken })
        : undefined;
    const { resolvedSettings, authorizedKeys } = context.groupOf(planned);
    const known = pulumi.all([resolvedSettings, authorizedKeys, credentials, context.birth]);
    const cloudConfigOn = (host: pulumi.Input<string>): pulumi.Output<string> =>
      pulumi
        .all([known, host, context.hypervisor.devicesOfClones(planned, host)])
        .apply(([[settings, keys, credentials, birth], name, devices]) => {
          const guest = { settings, machine: withTopology(planned, name, settings), keys, devices, birth };
          const script = credentials ? cloneScript({ ...guest, credentials }) : plainCloneScript(guest);
          return cloneConfig(script, egressAtFirstBoot(settings), settings.guest.cloudConfig);
        });
    this.cloudConfig = cloudConfigOn(copies[0]!.host);

    const versionAndToken = {
      version: kubernetes.version ?? "",
      agentToken: rotate.agentToken,
      ...(rotate.kubeconfig > 0 && { clientCa: rotate.kubeconfig }),
      ...(firewall && { firewall: digest(firewall) }),
    };
    const autoscaling = templateName && {
      templateName,
      nodePrefix: context.ledger.clusterId.apply((id) => nodePrefix(context.settings, id)),
    };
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
    this.autoscaling = autoscaling && { ...autoscaling, access: template.autoscalerAccess! };

    if (!("context" in args)) context.close(this.ready);
    this.registerOutputs({ template: this.info });
  }
}

function alone(name: string, args: WorkerTemplateArgs, parent: pulumi.Resource): WorkerTemplatePart {
  const context = new ClusterContext(name, { ...args, workerTemplate: args.workerTemplate ?? {} }, parent);
  return { context, cluster: existingCluster(name, context, parent), prerequisites: after() };
}
