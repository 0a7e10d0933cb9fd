import * as pulumi from "@pulumi/pulumi";
import { installAddons } from "./addons/install";
import { ClusterContext } from "./cluster-context";
import { ControlPlane } from "./control-plane";
import { ansibleInventory, runPlaybook } from "./node/ansible";
import { existingCluster } from "./node/membership";
import type { NodeInfo } from "./node/node";
import { after } from "./pulumi/after";
import type { ClusterArgs } from "./settings/args";
import { WorkerPool } from "./worker-pool";
import { type TemplateInfo, WorkerTemplate } from "./worker-template";

/** A whole cluster: servers, pools of workers, and a template whose clones join by themselves. */
export class ClusterComponent extends pulumi.ComponentResource {
  /** Secret. Absent without `controlPlane`. */
  readonly kubeconfig?: pulumi.Output<string>;
  /** Secret. Lets a worker join, and nothing more. */
  readonly nodeToken?: pulumi.Output<string>;
  /** Secret. As good as cluster admin; a restore needs it. */
  readonly serverToken?: pulumi.Output<string>;
  /** Secret. Logs in as `guest.user`. */
  readonly sshPrivateKey: pulumi.Output<string>;
  readonly apiEndpoint?: pulumi.Output<string>;
  readonly nodes: pulumi.Output<NodeInfo[]>;
  readonly workerTemplate?: pulumi.Output<TemplateInfo>;
  /** The fixed nodes as a YAML inventory. */
  readonly ansibleInventory: pulumi.Output<string>;

  constructor(name: string, args: ClusterArgs, opts?: pulumi.ComponentResourceOptions) {
    // Args given to `super` would be stored in state, secrets and all.
    super("kubestead:index:Cluster", name, {}, opts);
    const context = new ClusterContext(name, args, this);
    const { settings } = context;
    const children = { parent: this };

    // A playbook that runs before the install needs every machine, and those are made below.
    const [installAfter, openInstall] = pulumi.deferredOutput<never[]>();

    const controlPlane =
      settings.controlPlane && new ControlPlane(`${name}-server`, { context, installAfter }, children);
    const cluster = controlPlane?.membership ?? existingCluster(name, context, this);

    let rolled = after(...(cluster?.rolled ?? []));
    const pools = Object.keys(settings.workers)
      .toSorted()
      .map((pool) => {
        const part = { context, pool, cluster: cluster!, installAfter, rollAfter: rolled };
        const workers = new WorkerPool(`${name}-${pool}`, part, children);
        rolled = workers.rolled;
        return workers;
      });
    const template =
      settings.workerTemplate &&
      new WorkerTemplate(`${name}-template`, { context, cluster, prerequisites: rolled }, children);

    const nodes = [...(controlPlane?.nodes ?? []), ...pools.flatMap((pool) => pool.nodes)];
    const ready = after(...(controlPlane ? [controlPlane.ready] : []), ...pools.map((pool) => pool.ready));
    const playbook = runPlaybook(name, { context, nodes, ready }, this);
    openInstall(settings.ansible?.when === "beforeInstall" ? after(...playbook) : after());
    const addons = installAddons(name, { context, cluster, template, ready }, this);
    const lastSteps = [...(controlPlane ? [controlPlane.lastStep] : []), ...playbook, ...addons];
    context.close([ready, ...(template?.ready ?? [])], lastSteps);

    this.kubeconfig = controlPlane?.kubeconfig;
    this.nodeToken = cluster?.nodeToken;
    this.serverToken = controlPlane?.serverToken;
    this.sshPrivateKey = context.privateKey;
    this.apiEndpoint = controlPlane?.apiEndpoint ?? cluster?.endpoint;
    this.nodes = pulumi.all(nodes.map((node) => node.info));
    this.workerTemplate = template?.info;
    this.ansibleInventory = ansibleInventory(context, nodes);
    this.registerOutputs();
  }
}
