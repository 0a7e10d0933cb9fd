import * as pulumi from "@pulumi/pulumi";
import { cloneConfig } from "../cloudinit/cloud-config";
import { nodePrefix, type Scaling, templateName } from "./addons/kproximate";
import { cloneScript, plainCloneScript } from "./node/node-scripts";
import { type Gate, gate } from "./pulumi/after";
import type { TemplateSpec } from "./hypervisor/hypervisor";
import { existingCluster, type Membership } from "./node/membership";
import { withoutInherited } from "./settings/inherited";
import type { ClusterArgs } from "./settings/schema";
import { Site } from "./cluster-context";

export type WorkerTemplateArgs = Omit<
  ClusterArgs,
  "controlPlane" | "workers" | "ansible" | "autoscaler" | "flux" | "manifests"
>;

/** How ClusterComponent makes one on ground that it shares with the other parts. */
export interface WorkerTemplatePart {
  site: Site;
  cluster: Membership | undefined;
  /** Clones get an edit only after the fixed nodes have taken it well. */
  after: Gate;
}

export interface TemplateInfo {
  name: string;
  id: number;
}

/** A template VM whose cloud-init snippet holds the node token, so that any clone joins under its VM's name. */
export class WorkerTemplate extends pulumi.ComponentResource {
  /** The first copy, where several hosts hold one. */
  readonly info: pulumi.Output<TemplateInfo>;
  /** Secret. What each clone runs at its first boot. */
  readonly cloudConfig: pulumi.Output<string>;
  readonly ready: pulumi.Resource[];
  /** With the autoscaler: how it finds the template, names its clones and logs in. */
  readonly autoscaling?: { [Key in Exclude<keyof Scaling, "queuePassword">]: pulumi.Output<string> };

  constructor(name: string, args: WorkerTemplateArgs | WorkerTemplatePart, opts?: pulumi.ComponentResourceOptions) {
    super("kubestead:index:WorkerTemplate", name, {}, opts);
    const { site, cluster, after } = "site" in args ? args : alone(name, args, this);
    const copies = site.plan.templates.map((planned) => ({ planned, host: site.hostOf(planned) }));
    const machine = copies[0]!.planned;
    const { workerTemplate, kubernetes, rotate, autoscaler } = site.settings;

    const credentials =
      cluster && workerTemplate!.join
        ? pulumi.output({ role: "worker" as const, endpoint: cluster.endpoint, nodeToken: cluster.nodeToken })
        : undefined;
    const known = pulumi.all([site.secrets, site.authorizedKeys, credentials, site.inherited]);
    this.cloudConfig = known.apply(([settings, keys, credentials, inherited]) => {
      const script = credentials
        ? cloneScript({ settings, machine, credentials, keys, certificatePeriod: 0, inherited })
        : plainCloneScript(settings, keys);
      return cloneConfig(script, settings.guest.cloudConfig);
    });

    const vintage = { version: kubernetes.version ?? "", agentToken: rotate.agentToken };
    const autoscaling = autoscaler && autoscalerNames(site, machine.name, cluster!);
    const spec = { copies, keys: site.authorizedKeys, cloudConfig: this.cloudConfig, vintage, after, autoscaling };
    const template = site.hypervisor.template(name, spec, this);
    // The autoscaler's template is made last of all, and what is protected early must not wait for it.
    if (!autoscaling) site.protect(template.info.apply(() => []));
    this.info = template.info;
    this.ready = template.resources;
    this.autoscaling = autoscaling && { ...autoscaling, apiToken: template.autoscalerToken! };

    if (!("site" in args)) site.close(this.ready);
    this.registerOutputs();
  }
}

function autoscalerNames(site: Site, plainName: string, { nodeToken }: Membership): TemplateSpec["autoscaling"] {
  const name = pulumi
    .all([site.secrets, site.inherited, nodeToken])
    .apply(([known, inherited, token]) => templateName(withoutInherited(known, inherited), plainName, token));
  return {
    templateName: pulumi.unsecret(name),
    nodePrefix: site.ledger.clusterId.apply((id) => nodePrefix(site.settings, id)),
  };
}

function alone(name: string, args: WorkerTemplateArgs, parent: pulumi.Resource): WorkerTemplatePart {
  const site = new Site(name, { ...args, workerTemplate: args.workerTemplate ?? {} }, parent);
  return { site, cluster: existingCluster(name, site, parent), after: gate() };
}
