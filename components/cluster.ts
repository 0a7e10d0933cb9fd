import * as pulumi from "@pulumi/pulumi";
import { ControlPlane } from "./control-plane";
import type { PlanEntry } from "./plan/words";
import { after } from "./pulumi/after";
import { installAddons } from "./resources/addons";
import { ansibleInventory, runPlaybook } from "./resources/ansible";
import { guardClones } from "./resources/autoscaling";
import { ClusterContext } from "./resources/cluster-context";
import { existingCluster } from "./resources/membership";
import type { NodeInfo } from "./resources/node";
import { profileOf } from "./resources/profile";
import { Rollout } from "./resources/rollout";
import type { ClusterArgs } from "./settings/args";
import { WorkerPool } from "./worker-pool";
import { type TemplateInfo, WorkerTemplate } from "./worker-template";

const OUTPUTS = [
  ...(["kubeconfig", "oidcKubeconfig", "nodeToken", "serverToken", "sshPrivateKey", "apiEndpoint"] as const),
  ...(["nodes", "workerTemplate", "ansibleInventory", "plan", "dnsRecord"] as const),
];

/** A whole cluster: servers, pools of workers, and a template whose clones join by themselves. */
export class ClusterComponent extends pulumi.ComponentResource {
  /** Secret. Absent without `controlPlane`. */
  readonly kubeconfig?: pulumi.Output<string>;
  /** With `kubernetes.oidc`: a kubeconfig that holds no secret, and logs in through the issuer. */
  readonly oidcKubeconfig?: pulumi.Output<string>;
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
  /** What this run does to the nodes and deletes from the cluster, as the preview prints it. It holds no secret. */
  readonly plan: pulumi.Output<PlanEntry[]>;

  /** With `https`: the DNS record that you have to make. */
  readonly dnsRecord?: pulumi.Output<string>;
  /** All of the above that these settings give, for a stack to export. Pulumi warns of an output that is undefined. */
  readonly outputs: Record<string, pulumi.Output<unknown>>;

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

    const pools = Object.keys(settings.workers)
      .toSorted()
      .map((pool) => new WorkerPool(`${name}-${pool}`, { context, pool, cluster: cluster! }, children));
    const groups = [...(controlPlane ? [controlPlane] : []), ...pools].map(({ group }) => group);
    const nodes = groups.flatMap((group) => group.nodes);
    const rollout = new Rollout(name, { context, cluster, groups, prerequisites: installAfter }, this);
    const rolled = rollout.done;

    const isPlaybookFirst = settings.ansible?.when === "beforeInstall";
    const prepared = after(...groups.map((group) => group.prepared));
    const rolledOut = nodes.map((node) => ({
      planned: node.planned,
      contact: rollout.contactOf(node),
      trigger: rollout.systemOf(node),
    }));
    const playbookRun = isPlaybookFirst
      ? {
          nodes: nodes.map(({ planned, login: { address, hostKey }, record: { trigger } }) => ({
            planned,
            contact: { address, hostKey: hostKey! },
            trigger,
          })),
          prerequisites: prepared,
        }
      : { nodes: rolledOut, prerequisites: rolled };
    const playbook = runPlaybook(name, { context, ...playbookRun }, this);
    openInstall(isPlaybookFirst ? after(...playbook) : after());

    const { templateName } = rollout;
    const template =
      settings.workerTemplate &&
      new WorkerTemplate(`${name}-template`, { context, cluster, prerequisites: rolled, templateName }, children);
    const part = { context, cluster: cluster!, rollout, template };
    const { addons = [], dnsRecord } = controlPlane
      ? installAddons(name, { ...part, anyLogin: nodes[0]!.login }, this)
      : {};
    const ofServers = controlPlane
      ? [controlPlane.readKubeconfig(rollout), ...controlPlane.proveBuckets(rollout, addons)]
      : [];
    const done = after(rolled, ...playbook, template?.ready ?? after(), ...addons, ...ofServers);
    const ofClones = templateName ? [guardClones(name, context, template!.ready, this)] : [];
    context.close(rollout.verdict(done), [...groups.flatMap(({ guards }) => guards), ...ofClones]);

    this.kubeconfig = controlPlane?.kubeconfig;
    this.oidcKubeconfig = controlPlane?.oidcKubeconfig;
    this.nodeToken = cluster?.nodeToken;
    this.serverToken = controlPlane?.serverToken;
    this.sshPrivateKey = context.privateKeys[0]!;
    this.apiEndpoint = controlPlane?.apiEndpoint ?? cluster?.endpoint;
    this.nodes = pulumi.all(nodes.map((node) => rollout.infoOf(node)));
    this.workerTemplate = template?.info;
    this.ansibleInventory = ansibleInventory(context, rolledOut);
    this.plan = rollout.plan;
    this.dnsRecord = dnsRecord;
    this.outputs = Object.fromEntries(OUTPUTS.flatMap((key) => (this[key] ? [[key, this[key]]] : [])));
    this.registerOutputs({ profile: profileOf(context) });
  }
}
