import { createHmac } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import * as tls from "@pulumi/tls";
import { firstBootConfig } from "../../cloudinit/cloud-config";
import type { ClusterContext } from "../cluster-context";
import type { Credentials } from "../distribution/contract";
import type { Machine } from "../hypervisor/hypervisor";
import { after, type Prerequisites, withoutDependencies } from "../pulumi/after";
import { type Login, loginTo, RemoteScript, type Script } from "../pulumi/remote-script";
import type { PlannedMachine } from "../settings/plan";
import { drainScript, leaveScript, resumeScript, settleScript } from "./admin-scripts";
import { convergeScript, type DesiredNode, hostKeyScript, joinScript, prepareScript, revisionOf } from "./node-scripts";

/** A fixed node, as the `nodes` output lists it. */
export interface NodeInfo {
  name: string;
  role: "server" | "worker";
  address: string;
  host: string;
  id: number;
}

/** What a node needs in order to become a member. */
export interface Admission {
  credentials: pulumi.Input<Credentials>;
  /** Node passwords are derived from it. */
  passwordSeed: pulumi.Input<string>;
}

interface NodeOptions {
  parent: pulumi.Resource;
  /** Protects the machine alone. */
  protect?: boolean;
  prepareAfter?: Prerequisites;
  /** On a server: what its data must be encrypted with. */
  serverSecret?: pulumi.Output<string>;
}

/**
 * One fixed machine, and the steps of its life. It boots and downloads by itself;
 * its owner chains the other steps from node to node.
 */
export class Node extends pulumi.ComponentResource {
  readonly machine: Machine;
  readonly login: Login;
  readonly prepared: RemoteScript;
  readonly info: pulumi.Output<NodeInfo>;

  constructor(
    private readonly name: string,
    private readonly context: ClusterContext,
    readonly planned: PlannedMachine,
    { parent, protect = false, prepareAfter, serverSecret }: NodeOptions,
  ) {
    super("kubestead:index:Node", name, {}, { parent });
    const hostKey = context.hypervisor.deliversCloudConfig
      ? new tls.PrivateKey(`${name}-host-key`, { algorithm: "ED25519" }, { parent: this })
      : undefined;
    const firstBoot = { planned, host: context.hostOf(planned), keys: context.authorizedKeys };
    this.machine = context.hypervisor.machine(
      name,
      { ...firstBoot, cloudConfig: hostKey && this.firstBootConfig(hostKey), protect },
      this,
    );
    context.protect(...this.machine.resources);

    const stranger = {
      address: this.machine.address,
      privateKey: context.privateKey,
      settings: context.resolvedSettings,
    };
    this.login = loginTo({ ...stranger, hostKey: hostKey?.publicKeyOpenssh ?? this.learnHostKey(loginTo(stranger)) });

    const text = pulumi
      .all([context.resolvedSettings, context.authorizedKeys, serverSecret])
      .apply(([settings, keys, secret]) => prepareScript(settings, planned, keys, secret));
    const prepare: Step = { text, runs: "always", triggers: [this.machine.identity] };
    this.prepared = this.step("prepare", prepare, { dependsOn: prepareAfter });

    const { address, host } = this.machine;
    this.info = pulumi.output({
      name: planned.name,
      role: planned.role as NodeInfo["role"],
      address,
      host,
      id: planned.vmId,
    });
    this.registerOutputs();
  }

  desired({ credentials, passwordSeed }: Admission): pulumi.Output<DesiredNode> {
    const { context, planned } = this;
    return pulumi
      .all([
        context.resolvedSettings,
        credentials,
        passwordSeed,
        context.authorizedKeys,
        context.certificatePeriod,
        context.inherited,
      ])
      .apply(([settings, known, seed, keys, certificatePeriod, inherited]) => {
        const password = createHmac("sha256", String(seed)).update(planned.name).digest("hex");
        return { settings, machine: planned, credentials: known, password, keys, certificatePeriod, inherited };
      });
  }

  /**
   * Runs on `adminServer` when this node is removed, or before a rebuilt machine joins in its place;
   * never when the whole cluster goes. The last server has nobody to see it off.
   */
  leave(adminServer: Node | undefined, prerequisites: Prerequisites): pulumi.Resource {
    const { login } = adminServer ?? this;
    const text = leaveScript(this.context.settings, this.planned);
    const step = this.step(
      "leave",
      { login, text, runs: adminServer ? "onDelete" : "never", triggers: [this.machine.identity] },
      { dependsOn: prerequisites, deleteBeforeReplace: true, deletedWith: this.context.ledger },
    );
    // A destroy that spares the ledger would run it.
    this.context.protect(step);
    return step;
  }

  join(desired: pulumi.Output<DesiredNode>, prerequisites: Prerequisites): RemoteScript {
    const script: Step = { text: desired.apply(joinScript), runs: "once", triggers: [this.machine.identity] };
    return this.step("join", script, { dependsOn: after(prerequisites, this.prepared) });
  }

  /**
   * Brings an edit to a live node. A node that joined with the present settings has nothing to do, and is not dialled.
   * `bootstrapId` changes with a restore, after which the node is looked at again.
   */
  roll(
    desired: pulumi.Output<DesiredNode>,
    joined: RemoteScript,
    { adminServer, bootstrapId = "" }: { adminServer?: Node; bootstrapId?: pulumi.Input<string> },
    prerequisites: Prerequisites,
  ): pulumi.Resource {
    const runsAtFirst = pulumi
      .all([desired, withoutDependencies(joined.result)])
      .apply(([now, then]) => revisionOf(now) !== then);
    const onChange = { runs: "onChange", runsAtFirst } as const;
    const inOrder = { dependsOn: after(prerequisites, joined, this.prepared) };
    const following = (
      earlier: RemoteScript | undefined,
      render: (now: DesiredNode, nonce: string) => string,
    ): pulumi.Output<string> =>
      pulumi
        .all([desired, earlier ? withoutDependencies(earlier.result) : "", bootstrapId])
        .apply(([now, nonce, id]) => render(now, nonce + id));

    const drained =
      adminServer &&
      this.step("drain", { ...onChange, login: adminServer.login, text: desired.apply(drainScript) }, inOrder);
    const resized = this.machine.applyHardware(drained ? { dependsOn: [drained] } : inOrder);
    const converged = this.step(
      "converge",
      { ...onChange, text: following(drained, convergeScript) },
      { dependsOn: [resized] },
    );
    if (!adminServer) return converged;
    return this.step(
      "resume",
      { ...onChange, login: adminServer.login, text: following(converged, resumeScript) },
      { dependsOn: [converged] },
    );
  }

  private step(step: string, script: Step, opts: pulumi.CustomResourceOptions = {}): RemoteScript {
    return new RemoteScript(`${this.name}-${step}`, { login: this.login, ...script }, { ...opts, parent: this });
  }

  private firstBootConfig(key: tls.PrivateKey): pulumi.Output<string> {
    const hostKey = { privateKey: key.privateKeyOpenssh, publicKey: key.publicKeyOpenssh };
    const firstBoot = pulumi.output({ hostKey, needsAgent: this.planned.address === undefined });
    return pulumi
      .all([firstBoot, this.context.resolvedSettings])
      .apply(([known, { guest }]) => firstBootConfig(known, guest.cloudConfig));
  }

  /** The one connection that is taken on trust. It carries no secret. */
  private learnHostKey(login: Login): pulumi.Output<string> {
    const text = hostKeyScript(this.context.settings, this.planned);
    return this.step("learn-host-key", { login, text, runs: "once", triggers: [this.machine.identity] }).result;
  }
}

type Step = Omit<Script, "login"> & { login?: Login };

/** A group's last step, run on `adminServer`: labels, taints, and proof that every node of it is Ready. */
export function settle(
  name: string,
  group: { nodes: Node[]; desired: pulumi.Output<DesiredNode>[]; adminServer: Node; bootstrapId: pulumi.Input<string> },
  opts: pulumi.CustomResourceOptions,
): RemoteScript {
  const nonce = pulumi.all([group.bootstrapId, ...group.nodes.map(({ machine }) => machine.identity)]);
  const text = pulumi
    .all([pulumi.all(group.desired), nonce])
    .apply(([desired, ids]) => settleScript(desired, ids.join(" ")));
  return new RemoteScript(`${name}-ready`, { login: group.adminServer.login, text, runs: "always" }, opts);
}
