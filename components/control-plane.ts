import * as pulumi from "@pulumi/pulumi";
import { API_PORT } from "./distribution/contract";
import { kubeconfigFromOutside, kubeconfigScript, oidcKubeconfig } from "./guest/kubeconfig";
import { bootstrapScript, bucketProofScript } from "./guest/scripts";
import type { Authority } from "./providers/authority";
import { after, type Prerequisites } from "./pulumi/after";
import { Protection } from "./pulumi/protection";
import { RemoteScript } from "./pulumi/remote-script";
import { installAddons } from "./resources/addons";
import { ownAuthority } from "./resources/authority";
import { proveBackup } from "./resources/backup";
import { ClusterContext } from "./resources/cluster-context";
import { type Group, type Membership, wantedCredentials } from "./resources/membership";
import { type Admission, Node } from "./resources/node";
import { prepare } from "./resources/preparation";
import { profileOf } from "./resources/profile";
import { recover } from "./resources/recovery";
import { Rollout } from "./resources/rollout";
import type { AddonSetting } from "./settings/addons";
import { withoutPrefix } from "./settings/addresses";
import type { ClusterArgs } from "./settings/args";
import { hasBucket } from "./settings/summary";

export type ControlPlaneArgs = Omit<ClusterArgs, "workers" | "workerTemplate" | "ansible" | AddonSetting>;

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
  kubeconfig!: pulumi.Output<string>;
  /** With `kubernetes.oidc`: a kubeconfig that holds no secret, and logs in through the issuer. */
  oidcKubeconfig?: pulumi.Output<string>;
  /** Secret. */
  readonly sshPrivateKey: pulumi.Output<string>;
  readonly apiEndpoint: pulumi.Output<string>;
  readonly group: Group;
  readonly membership: Membership;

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

    const ownSecret = controlPlane.serverToken
      ? context.resolvedSettings.apply((settings) => settings.controlPlane!.serverToken!)
      : context.randomSecret(`${name}-server-secret`, { parent: this });
    const agentSecret = context.randomSecret(`${name}-agent-secret`, { parent: this, generation: rotate.agentToken });

    // Each earlier one stays, since the snapshots of its time need it.
    const laterSecrets = Array.from({ length: rotate.serverToken }, (_, index) =>
      context.randomSecret(`${name}-server-secret-${index + 1}`, { parent: this }),
    );
    const clientCa = this.clientCa();

    const nodes = context.plan.servers.map((planned, ordinal) => {
      const protect = controlPlane.protect && ordinal === 0;
      return new Node(`${name}-${ordinal}`, context, planned, { parent: this, protect });
    });
    this.first = nodes[0]!;
    // The token is protected as soon as there is a server that could use it, whatever becomes of other machines.
    const tokenAndServer = after(
      ownSecret.apply(() => []),
      this.first.machine.made,
    );
    new Protection(`${name}-protect-token`, controlPlane.protect, tokenAndServer, this);

    const prepared = after(prepare(name, context, nodes, this));
    const prerequisites = "context" in args ? after(prepared, args.installAfter) : prepared;
    const recovery = recover(
      name,
      { context, servers: nodes, serverSecrets: [ownSecret, ...laterSecrets], agentSecret, prerequisites },
      this,
    );
    const { recovered } = recovery;
    const restored = (part: "serverSecret" | "passwordSeed"): pulumi.Output<string> =>
      pulumi.all([recovered, ownSecret]).apply(([known, own]) => known[part] ?? own);
    const [serverSecret, passwordSeed] = [laterSecrets.at(-1) ?? restored("serverSecret"), restored("passwordSeed")];
    const admission = (nodeToken?: pulumi.Output<string>): Admission => ({
      credentials: pulumi.output({
        role: "server" as const,
        serverSecret,
        agentSecret,
        nodeToken,
        passwordSeed,
        clientCa,
      }),
      passwordSeed,
    });
    const bootstrap = this.bootstrap(admission(), recovery.done);
    const printedToken = pulumi.all([recovered, bootstrap.result]).apply(([known, first]) => known.nodeToken ?? first);
    // The command prints the token that the server had then. A rotation, or a recovery, brings a newer secret.
    const isNewer = rotate.agentToken > 0 || controlPlane.serverToken !== undefined;
    const newerSecret = pulumi
      .all([context.ledger.hasRotated, recovered])
      .apply(([hasRotated, known]) => (hasRotated || isNewer || known.nodeToken ? agentSecret : pulumi.output("")));
    this.nodeToken = pulumi
      .all([printedToken, newerSecret])
      .apply(([token, secret]) => (secret ? context.distribution.withAgentSecret(token, secret) : token));
    this.serverToken = pulumi
      .all([this.nodeToken, serverSecret])
      .apply((known) => context.distribution.serverToken(...known));

    const address = kubernetes.apiAddress ? withoutPrefix(kubernetes.apiAddress) : this.first.login.address;
    const endpoint = pulumi.interpolate`https://${address}:${API_PORT}`;
    this.apiEndpoint = kubernetes.apiHostname
      ? pulumi.output(`https://${kubernetes.apiHostname}:${API_PORT}`)
      : endpoint;
    this.sshPrivateKey = context.privateKeys[0]!;
    // Until the cluster has started a server holds nothing, and may be made anew whatever has become of the others.
    const guards = nodes.map((node) => node.guard(bootstrap));
    this.group = { nodes, admission: admission(this.nodeToken), prepared, guards };
    this.membership = {
      endpoint,
      nodeToken: this.nodeToken,
      passwordSeed,
      secrets: pulumi.all([passwordSeed, agentSecret]),
      credentials: wantedCredentials(context.settings, serverSecret, clientCa),
      bootstrapId: pulumi.unsecret(
        pulumi.all([bootstrap.id, recovered]).apply(([id, { mark }]) => (mark ? `${id}/${mark}` : id)),
      ),
      recovery,
    };

    if (!("context" in args)) {
      const parts = { context, cluster: this.membership, groups: [this.group], prerequisites: after() };
      const rollout = new Rollout(name, parts, this);
      const kubeconfig = this.readKubeconfig(rollout, { profile: profileOf(context) });
      const part = {
        context,
        cluster: this.membership,
        rollout,
        anyLogin: this.first.login,
        template: undefined,
      };
      const { addons } = installAddons(name, part, this);
      context.close(rollout.verdict(after(kubeconfig, ...addons, ...this.proveBuckets(rollout, addons))), guards);
    }
    this.warnOfCrowding(nodes);
  }

  /** Sets `kubeconfig`. It is read again whenever the certificates are renewed, or their CA may be another. */
  readKubeconfig({ adminLogin: login, done, outcome }: Rollout, moreOutputs: pulumi.Inputs = {}): pulumi.Resource {
    const { settings } = this.context;
    const { credentials, recovery } = this.membership;
    const text = pulumi
      .all([outcome, recovery!.recovered, credentials?.clientCa?.digest])
      .apply(([{ certificatesEnd }, { mark }, ca]) =>
        kubeconfigScript(settings, this.first.planned.name, [String(certificatesEnd), mark, ca].filter(Boolean).join()),
      );
    const step = new RemoteScript(
      `${this.name}-kubeconfig`,
      { login, text, runs: "onChange" },
      { parent: this, dependsOn: done },
    );
    this.kubeconfig = pulumi
      .all([step.result, this.apiEndpoint])
      .apply(([own, server]) => kubeconfigFromOutside(own, settings.name, server));
    const { oidc } = settings.kubernetes;
    if (oidc) {
      const forUsers = pulumi
        .all([this.kubeconfig, this.context.resolvedSettings])
        .apply(([ofAdmin, known]) => oidcKubeconfig(ofAdmin, settings.name, known.kubernetes.oidc!));
      this.oidcKubeconfig = oidc.clientSecret ? forUsers : pulumi.unsecret(forUsers);
    }
    this.registerOutputs({ kubeconfig: this.kubeconfig, oidcKubeconfig: this.oidcKubeconfig, ...moreOutputs });
    return step;
  }

  /** After the add-ons, which may bring claims, and the Secret of the snapshots' bucket. */
  proveBuckets(rollout: Rollout, addons: pulumi.Resource[]): pulumi.Resource[] {
    const { name, context } = this;
    const prerequisites = after(rollout.done, ...addons);
    return [
      ...this.proveUpload(rollout, prerequisites),
      ...proveBackup(name, { context, rollout, prerequisites }, this),
    ];
  }

  private clientCa(): pulumi.Output<Authority> | undefined {
    const { settings, ledger } = this.context;
    const generation = settings.rotate.kubeconfig;
    if (generation === 0) return undefined;
    const subject = { commonName: `kubestead-client-ca-${generation}` };
    return ownAuthority(`${this.name}-client-ca-${generation}`, subject, { parent: this, dependsOn: [ledger] });
  }

  /** k3s only logs a failed upload. */
  private proveUpload({ adminLogin: login }: Rollout, prerequisites: Prerequisites): pulumi.Resource[] {
    const { settings, resolvedSettings } = this.context;
    if (!hasBucket(settings)) return [];
    const text = resolvedSettings.apply((known) => bucketProofScript(known, this.first.planned.name));
    const opts = { parent: this, dependsOn: prerequisites };
    return [new RemoteScript(`${this.name}-bucket-proof`, { login, text, runs: "onChange" }, opts)];
  }

  private warnOfCrowding(servers: Node[]): void {
    const { proxmox, maintenance } = this.context.settings;
    pulumi.all(servers.map(({ host }) => host)).apply((hosts) => {
      const crowded = hosts.find((host) => hosts.filter((other) => other === host).length > hosts.length / 2);
      const others = proxmox?.hosts.filter((host) => host !== crowded && !maintenance.hosts.includes(host)) ?? [];
      if (!crowded || hosts.length === 1 || others.length === 0) return;
      const fix = `spread them over ${others.join(" and ")} too, by controlPlane.hosts and a migration or maintenance.rebuild`;
      void pulumi.log.warn(
        `${crowded} holds a majority of the servers, so the cluster stops when it does; ${fix}`,
        this,
      );
    });
  }

  /** It belongs to the cluster, not to a machine. It never runs again, so a rebuilt server starts no new cluster. */
  private bootstrap(admission: Admission, prerequisites: Prerequisites): RemoteScript {
    const { first } = this;
    const text = first.desired(first.member(admission)).apply(bootstrapScript);
    return new RemoteScript(
      `${this.name}-bootstrap`,
      { login: first.login, text, runs: "once" },
      { parent: this, dependsOn: prerequisites, ignoreChanges: ["triggers"] },
    );
  }
}
