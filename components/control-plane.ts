import * as pulumi from "@pulumi/pulumi";
import { ClusterContext } from "./cluster-context";
import { API_PORT, uploadedSnapshotPath } from "./distribution/contract";
import { kubeconfigFromOutside, kubeconfigScript, upgradeScript } from "./node/admin-scripts";
import type { Membership } from "./node/membership";
import { type Admission, Node, settle } from "./node/node";
import { bootstrapScript, majorityScript, snapshotFolderScript } from "./node/node-scripts";
import { after, type Prerequisites } from "./pulumi/after";
import { Protection } from "./pulumi/protection";
import { copyFile, RemoteScript } from "./pulumi/remote-script";
import { withoutPrefix } from "./settings/addresses";
import type { ClusterArgs } from "./settings/args";

export type ControlPlaneArgs = Omit<
  ClusterArgs,
  "workers" | "workerTemplate" | "ansible" | "autoscaler" | "flux" | "manifests"
>;

/** How ClusterComponent makes one in the context that it shares with the other parts. */
export interface ControlPlanePart {
  context: ClusterContext;
  installAfter: Prerequisites;
}

/** The servers, and the command that starts the cluster and returns its node token. */
export class ControlPlane extends pulumi.ComponentResource {
  /** Secret. Lets a worker join, and nothing more. */
  readonly nodeToken: pulumi.Output<string>;
  /** Secret. As good as cluster admin; a restore needs it. */
  readonly serverToken: pulumi.Output<string>;
  /** Secret. Known only once every server is Ready. */
  readonly kubeconfig: pulumi.Output<string>;
  /** Secret. */
  readonly sshPrivateKey: pulumi.Output<string>;
  readonly apiEndpoint: pulumi.Output<string>;
  readonly nodes: Node[];
  readonly membership: Membership;
  readonly ready: pulumi.Resource;
  readonly lastStep: RemoteScript;

  private readonly context: ClusterContext;
  private readonly first: Node;

  constructor(
    private readonly name: string,
    args: ControlPlaneArgs | ControlPlanePart,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("kubestead:index:ControlPlane", name, {}, opts);
    const context = (this.context = "context" in args ? args.context : new ClusterContext(name, args, this));
    const { controlPlane, kubernetes, rotate } = context.settings;
    if (!controlPlane) throw new pulumi.RunError("A ControlPlane needs the controlPlane section.");
    const installAfter = "context" in args ? args.installAfter : after();

    const protect = controlPlane.protect || undefined;
    const serverSecret = controlPlane.serverToken
      ? context.resolvedSettings.apply((settings) => settings.controlPlane!.serverToken!)
      : context.randomSecret(`${name}-server-secret`, { parent: this });
    const agentSecret = context.randomSecret(`${name}-agent-secret`, { parent: this, generation: rotate.agentToken });

    this.nodes = context.plan.servers.map(
      (planned, ordinal) =>
        new Node(`${name}-${ordinal}`, context, planned, {
          parent: this,
          protect: protect && ordinal === 0,
          serverSecret,
        }),
    );
    this.first = this.nodes[0]!;
    // The cluster can start although another machine cannot be made, so its token waits for the first server alone.
    const tokenAndServer = after(
      serverSecret.apply(() => []),
      ...this.first.machine.resources,
    );
    new Protection(`${name}-protect-token`, controlPlane.protect, tokenAndServer, this);

    const admission = (nodeToken?: pulumi.Output<string>): Admission => ({
      credentials: pulumi.output({ role: "server" as const, serverSecret, agentSecret, nodeToken }),
      passwordSeed: serverSecret,
    });

    const bootstrap = this.bootstrap(admission(), installAfter);
    // The command prints the token that the server had then. A rotation, or a recovery, brings a newer secret.
    const mayBeOutdated = rotate.agentToken > 0 || controlPlane.serverToken !== undefined;
    this.nodeToken = pulumi
      .all([bootstrap.result, mayBeOutdated ? agentSecret : undefined])
      .apply(([token, secret]) => (secret ? context.distribution.withAgentSecret(token, secret) : token));
    this.serverToken = pulumi
      .all([this.nodeToken, serverSecret])
      .apply((known) => context.distribution.serverToken(...known));

    const desired = this.nodes.map((node) => node.desired(admission(this.nodeToken)));
    const steps = this.joinAndRoll(desired, after(installAfter, ...this.regainMajority(desired[0]!)));
    const administration = { adminServer: this.first, bootstrapId: bootstrap.id };
    this.ready = settle(
      name,
      { nodes: this.nodes, desired, ...administration },
      { parent: this, dependsOn: steps.rolled },
    );

    const address = kubernetes.apiAddress ? withoutPrefix(kubernetes.apiAddress) : this.first.machine.address;
    const endpoint = pulumi.interpolate`https://${address}:${API_PORT}`;
    this.apiEndpoint = kubernetes.apiHostname
      ? pulumi.output(`https://${kubernetes.apiHostname}:${API_PORT}`)
      : endpoint;
    this.lastStep = this.readKubeconfig();
    this.kubeconfig = pulumi
      .all([this.lastStep.result, this.apiEndpoint])
      .apply(([own, server]) => kubeconfigFromOutside(own, context.settings.name, server));
    this.sshPrivateKey = context.privateKey;
    this.membership = { endpoint, nodeToken: this.nodeToken, passwordSeed: serverSecret, administration, ...steps };

    if (!("context" in args)) context.close([this.ready], [this.lastStep]);
    this.registerOutputs();
  }

  /** It belongs to the cluster, not to a machine: only a restore runs it again, so a rebuilt server starts no new cluster. */
  private bootstrap(admission: Admission, installAfter: Prerequisites): RemoteScript {
    const restore = this.context.settings.controlPlane!.restore ?? "";
    const text = pulumi
      .all([this.first.desired(admission), this.context.ledger.wasRestored])
      .apply(([desired, wasRestored]) => bootstrapScript(desired, !wasRestored));
    const before = [this.first.prepared, ...(restore.includes("/") ? [this.uploadSnapshot(restore)] : [])];
    return new RemoteScript(
      `${this.name}-bootstrap`,
      { login: this.first.login, text, runs: "once", triggers: [restore] },
      { parent: this, dependsOn: after(installAfter, ...before) },
    );
  }

  private uploadSnapshot(file: string): pulumi.Resource {
    const { login, machine, planned, prepared } = this.first;
    const triggers = [machine.identity, file];
    const text = snapshotFolderScript(this.context.settings, planned);
    const folder = new RemoteScript(
      `${this.name}-snapshot-folder`,
      { login, text, runs: "once", triggers },
      { parent: this, dependsOn: [prepared] },
    );
    const copy = { login, from: file, to: uploadedSnapshotPath(file), triggers };
    return copyFile(`${this.name}-snapshot`, copy, { parent: this, dependsOn: [folder] });
  }

  /** A saved token with no snapshot is a recovery, in which the first server may be all that is left of several. */
  private regainMajority(desired: ReturnType<Node["desired"]>): pulumi.Resource[] {
    const { serverToken, restore, count } = this.context.settings.controlPlane!;
    if (!serverToken || restore || count === 1) return [];
    const others = pulumi.all(this.nodes.slice(1).map(({ prepared }) => prepared.result));
    const text = pulumi
      .all([desired, others, this.context.ledger.wasRestored])
      .apply(([known, found, wasRestored]) => majorityScript(known, !wasRestored && found.every((it) => it === "new")));
    const script = { login: this.first.login, text, runs: "once" } as const;
    return [new RemoteScript(`${this.name}-majority`, script, { parent: this, dependsOn: [this.first.prepared] })];
  }

  /** Servers leave, join and restart one at a time. */
  private joinAndRoll(
    desired: ReturnType<Node["desired"]>[],
    installAfter: Prerequisites,
  ): Pick<Membership, "leaves" | "opened" | "rolled"> {
    const { nodes, first, context } = this;
    // Every dead member is struck off before any new one joins, since etcd takes in nobody while it is unhealthy.
    const leaves: pulumi.Resource[] = [];
    for (const node of nodes) {
      const adminServer = nodes.find((other) => other !== node);
      leaves.push(node.leave(adminServer, after(...leaves.slice(-1))));
    }

    const joins: RemoteScript[] = [];
    for (const [ordinal, node] of nodes.entries())
      joins.push(node.join(desired[ordinal]!, after(installAfter, joins.at(-1) ?? leaves.at(-1)!)));

    const upgradeGate = new RemoteScript(
      `${this.name}-upgrade-gate`,
      { login: first.login, text: upgradeScript(context.settings, first.planned), runs: "onChange" },
      { parent: this, dependsOn: joins.slice(-1) },
    );
    const rolled = nodes.reduce<pulumi.Resource>(
      (previous, node, ordinal) =>
        node.roll(desired[ordinal]!, joins[ordinal]!, { adminServer: node }, after(previous)),
      upgradeGate,
    );
    // A server takes up the floating address as it joins. Its own address answers as soon as there is a token.
    const opened = context.settings.kubernetes.apiAddress ? joins.slice(0, 1) : [];
    return { leaves: leaves.slice(-1), opened, rolled: [rolled] };
  }

  /** Read again whenever the certificates are renewed. */
  private readKubeconfig(): RemoteScript {
    const { context, first } = this;
    const text = context.certificatePeriod.apply((period) =>
      kubeconfigScript(context.settings, first.planned, String(period)),
    );
    const script = { login: first.login, text, runs: "always" } as const;
    return new RemoteScript(`${this.name}-kubeconfig`, script, { parent: this, dependsOn: [this.ready] });
  }
}
