import { createHmac } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import * as tls from "@pulumi/tls";
import { birthConfig } from "../../cloudinit/cloud-config";
import type { Credentials } from "../distribution/contract";
import { convergeScript, hostKeyScript, joinScript, prepareScript, revisionOf, type Wanted } from "./node-scripts";
import { drainScript, leaveScript, resumeScript, settleScript } from "./admin-scripts";
import { type Gate, gate, withoutDependencies } from "../pulumi/after";
import type { Machine } from "../hypervisor/hypervisor";
import { type Login, loginTo, RemoteScript, type Script } from "../pulumi/remote-script";
import type { PlannedMachine } from "../settings/plan";
import type { Site } from "../cluster-context";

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
  prepareAfter?: Gate;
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
    private readonly site: Site,
    readonly planned: PlannedMachine,
    { parent, protect = false, prepareAfter, serverSecret }: NodeOptions,
  ) {
    super("kubestead:index:Node", name, {}, { parent });
    const hostKey = site.hypervisor.deliversCloudConfig
      ? new tls.PrivateKey(`${name}-host-key`, { algorithm: "ED25519" }, { parent: this })
      : undefined;
    const birth = { planned, host: site.hostOf(planned), keys: site.authorizedKeys };
    this.machine = site.hypervisor.machine(
      name,
      { ...birth, cloudConfig: hostKey && this.birthConfig(hostKey), protect },
      this,
    );
    site.protect(...this.machine.resources);

    const stranger = { address: this.machine.address, privateKey: site.privateKey, settings: site.secrets };
    this.login = loginTo({ ...stranger, hostKey: hostKey?.publicKeyOpenssh ?? this.learnHostKey(loginTo(stranger)) });

    const text = pulumi
      .all([site.secrets, site.authorizedKeys, serverSecret])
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

  wanted({ credentials, passwordSeed }: Admission): pulumi.Output<Wanted> {
    const { site, planned } = this;
    return pulumi
      .all([site.secrets, credentials, passwordSeed, site.authorizedKeys, site.certificatePeriod, site.inherited])
      .apply(([settings, known, seed, keys, certificatePeriod, inherited]) => {
        const password = createHmac("sha256", String(seed)).update(planned.name).digest("hex");
        return { settings, machine: planned, credentials: known, password, keys, certificatePeriod, inherited };
      });
  }

  /**
   * Runs on `steward` when this node is removed, or before a rebuilt machine joins in its place;
   * never when the whole cluster goes. The last server has nobody to see it off.
   */
  leave(steward: Node | undefined, after: Gate): pulumi.Resource {
    const { login } = steward ?? this;
    const text = leaveScript(this.site.settings, this.planned);
    const step = this.step(
      "leave",
      { login, text, runs: steward ? "onDelete" : "never", triggers: [this.machine.identity] },
      { dependsOn: after, deleteBeforeReplace: true, deletedWith: this.site.ledger },
    );
    // A destroy that spares the ledger would run it.
    this.site.protect(step);
    return step;
  }

  join(wanted: pulumi.Output<Wanted>, after: Gate): RemoteScript {
    const script: Step = { text: wanted.apply(joinScript), runs: "once", triggers: [this.machine.identity] };
    return this.step("join", script, { dependsOn: gate(after, this.prepared) });
  }

  /**
   * Brings an edit to a live node. A node that joined with the present settings has nothing to do, and is not dialled.
   * `clusterBirth` changes with a restore, after which the node is looked at again.
   */
  roll(
    wanted: pulumi.Output<Wanted>,
    joined: RemoteScript,
    { steward, clusterBirth = "" }: { steward?: Node; clusterBirth?: pulumi.Input<string> },
    after: Gate,
  ): pulumi.Resource {
    const runsAtFirst = pulumi
      .all([wanted, withoutDependencies(joined.result)])
      .apply(([now, then]) => revisionOf(now) !== then);
    const onChange = { runs: "onChange", runsAtFirst } as const;
    const inTurn = { dependsOn: gate(after, joined, this.prepared) };
    const following = (
      earlier: RemoteScript | undefined,
      render: (now: Wanted, turn: string) => string,
    ): pulumi.Output<string> =>
      pulumi
        .all([wanted, earlier ? withoutDependencies(earlier.result) : "", clusterBirth])
        .apply(([now, turn, birth]) => render(now, turn + birth));

    const drained =
      steward && this.step("drain", { ...onChange, login: steward.login, text: wanted.apply(drainScript) }, inTurn);
    const resized = this.machine.applyHardware(drained ? { dependsOn: [drained] } : inTurn);
    const converged = this.step(
      "converge",
      { ...onChange, text: following(drained, convergeScript) },
      { dependsOn: [resized] },
    );
    if (!steward) return converged;
    return this.step(
      "resume",
      { ...onChange, login: steward.login, text: following(converged, resumeScript) },
      { dependsOn: [converged] },
    );
  }

  private step(step: string, script: Step, opts: pulumi.CustomResourceOptions = {}): RemoteScript {
    return new RemoteScript(`${this.name}-${step}`, { login: this.login, ...script }, { ...opts, parent: this });
  }

  private birthConfig(key: tls.PrivateKey): pulumi.Output<string> {
    const hostKey = { privateKey: key.privateKeyOpenssh, publicKey: key.publicKeyOpenssh };
    const birth = pulumi.output({ hostKey, needsAgent: this.planned.address === undefined });
    return pulumi.all([birth, this.site.secrets]).apply(([known, { guest }]) => birthConfig(known, guest.cloudConfig));
  }

  /** The one connection that is taken on trust. It carries no secret. */
  private learnHostKey(login: Login): pulumi.Output<string> {
    const text = hostKeyScript(this.site.settings, this.planned);
    return this.step("learn-host-key", { login, text, runs: "once", triggers: [this.machine.identity] }).result;
  }
}

type Step = Omit<Script, "login"> & { login?: Login };

/** A group's last step, run on `steward`: labels, taints, and proof that every node of it is Ready. */
export function settle(
  name: string,
  group: { nodes: Node[]; wanted: pulumi.Output<Wanted>[]; steward: Node; clusterBirth: pulumi.Input<string> },
  opts: pulumi.CustomResourceOptions,
): RemoteScript {
  const turn = pulumi.all([group.clusterBirth, ...group.nodes.map(({ machine }) => machine.identity)]);
  const text = pulumi
    .all([pulumi.all(group.wanted), turn])
    .apply(([wanted, ids]) => settleScript(wanted, ids.join(" ")));
  return new RemoteScript(`${name}-ready`, { login: group.steward.login, text, runs: "always" }, opts);
}
