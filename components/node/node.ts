import { createHmac } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import * as tls from "@pulumi/tls";
import { firstBootConfig } from "../../cloudinit/cloud-config";
import type { Aim, ClusterContext } from "../cluster-context";
import type { Credentials, Member } from "../distribution/contract";
import { hostKeyOf, type Machine, type MachineFacts, unlessDue } from "../hypervisor/hypervisor";
import { after, type Prerequisites } from "../pulumi/after";
import { declareLate } from "../pulumi/declare-late";
import { DynamicResource } from "../pulumi/dynamic-resource";
import { PlainError } from "../pulumi/plain-error";
import { type Login, loginTo, RemoteScript } from "../pulumi/remote-script";
import { type PlannedMachine, withTopology } from "../settings/plan";
import { prepareWithPlaybook } from "./ansible";
import { guard } from "./guard-provider";
import type { DesiredGuest } from "./guest-variables";
import { type DesiredNode, hostKeyScript } from "./node-scripts";
import { STILL_IN_STATE } from "./preparation-provider";
import { rejoin } from "./rejoin-provider";
import { wayOutAtFirstBoot } from "./way-out";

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

/** One fixed machine, its host key and its guard. What happens on it is in lifecycle.ts. */
export class Node extends pulumi.ComponentResource {
  readonly machine: Machine;
  /** Changes when, and only when, the machine is made anew. */
  readonly identity: pulumi.Output<string>;
  /** The same, but a rebuild keeps it. */
  readonly lineage: pulumi.Output<string>;
  readonly login: Login;
  readonly info: pulumi.Output<NodeInfo>;

  // The rollout, and all before it, may use only these three. They never wait for a machine that is due for a rebuild.
  readonly aim: Aim;
  readonly isPresent: Prerequisites;
  /** For a machine that is due, what only its making would tell is empty. The rollout remembers that. */
  readonly presentLogin: Login;

  private readonly isRetained: pulumi.Output<boolean>;

  constructor(
    private readonly name: string,
    private readonly context: ClusterContext,
    readonly planned: PlannedMachine,
    { parent, protect = false }: { parent: pulumi.Resource; protect?: boolean },
  ) {
    super("kubestead:index:Node", name, {}, { parent });
    const hostKey = context.hypervisor.deliversCloudConfig
      ? new tls.PrivateKey(`${name}-host-key`, { algorithm: "ED25519" }, { parent: this })
      : undefined;
    const firstBoot = hostKey && { cloudConfig: this.firstBootConfig(hostKey), hostKey: hostKey.publicKeyOpenssh };
    const spec = { ...context.machineSpec(planned), ...firstBoot, protect };
    this.machine = context.hypervisor.machine(name, spec, this);
    this.identity = spec.record.identity;
    this.isRetained = spec.present.isRetained;
    this.lineage = spec.present.apply(({ origin, identity }) => origin ?? identity);
    this.aim = context.aimFor(planned);
    this.isPresent = unlessDue(spec.isDue, this.machine.made, []);
    context.protect(this.machine.made);
    pulumi.all([spec.record, this.machine.resourceId]).apply(([{ isRemade }]) => {
      // A preview knows the id only if Pulumi would not make the machine, as with state of an earlier format.
      if (isRemade && pulumi.runtime.isDryRun()) throw new PlainError(`${planned.name}: ${STILL_IN_STATE}`);
    });

    const { address } = this.machine;
    const stranger = { address, privateKey: context.privateKeys[0]!, settings: context.resolvedSettings };
    this.login = loginTo({
      ...stranger,
      hostKey: hostKeyOf(spec, spec.record) ?? this.learnHostKey(loginTo(stranger)),
    });
    const notedKey = spec.present.apply((it) => it.hostKey ?? "");
    this.presentLogin = loginTo({
      ...stranger,
      address: planned.address ?? unlessDue(spec.isDue, address, ""),
      hostKey: hostKeyOf(spec, spec.present) ?? unlessDue(spec.isDue, pulumi.output(this.login.hostKey!), notedKey),
    });
    context.rebuildLine.follow(planned.key, this.rejoin(spec.record));

    const role = planned.role as NodeInfo["role"];
    this.info = pulumi.output({ name: planned.name, role, address, host: spec.record.host, id: planned.vmId });
    this.registerOutputs({ target: { name: planned.name, role, address, hostKey: this.login.hostKey } });
  }

  /** From when `guarded` is done, the machine goes only by a plan, or with the whole cluster. */
  guard(...guarded: pulumi.Resource[]): Prerequisites {
    const { context, planned, identity } = this;
    const inputs = {
      clusterId: context.ledger.clusterId,
      key: planned.key,
      name: planned.name,
      identity,
      isServer: planned.role === "server",
      resourceId: this.machine.resourceId,
    };
    // Earlier state formats have a script here that takes the node out of the cluster when it is dropped.
    const former = { name: `${this.name}-leave`, type: "command:remote:Command" };
    const opts = { parent: this, dependsOn: guarded, deletedWith: context.teardown, aliases: [former] };
    const declared = declareLate(this.isRetained, (isRetained) =>
      isRetained
        ? new DynamicResource(guard, `${this.name}-guard`, inputs, opts)
        : new RemoteScript(
            former.name,
            { login: this.login, text: "", runs: "once" },
            { parent: this, deletedWith: context.ledger },
          ),
    )(after);
    // Until an `up` has put the guard in its place, a destroy that spares the ledger would run it.
    context.protect(this.isRetained.apply((isRetained) => (isRetained ? after() : declared)));
    return declared;
  }

  member({ credentials, passwordSeed }: Admission): pulumi.Output<Member> {
    const { planned, context, aim } = this;
    return pulumi
      .all([context.groupOf(planned).resolvedSettings, credentials, passwordSeed, aim.host, context.birth])
      .apply(([settings, known, seed, host, birth]) => {
        const password = createHmac("sha256", String(seed)).update(planned.name).digest("hex");
        return { settings, machine: withTopology(planned, host, settings), birth, credentials: known, password };
      });
  }

  get guest(): pulumi.Output<DesiredGuest> {
    const { resolvedSettings, authorizedKeys } = this.context.groupOf(this.planned);
    return pulumi
      .all([resolvedSettings, authorizedKeys, this.machine.devices, this.context.birth])
      .apply(([settings, keys, devices, birth]) => ({ settings, machine: this.planned, keys, devices, birth }));
  }

  desired(member: pulumi.Output<Member>): pulumi.Output<DesiredNode> {
    return pulumi.all([this.guest, member]).apply(([guest, known]) => ({ ...guest, ...known }));
  }

  /** Only a machine that a rebuild has made has one. It stays, so that the next run has nothing to delete. */
  private rejoin(record: pulumi.Output<MachineFacts>): Prerequisites {
    const { name, context, planned, machine, identity, login } = this;
    const { address, nextShape: shape = machine.shape } = machine;
    const successor = { key: planned.key, address, hostKey: login.hostKey!, shape };
    const inputs = { ...successor, clusterId: context.ledger.clusterId, identity };
    return declareLate(record, ({ origin }) => {
      if (!origin) return undefined;
      const dependsOn = after(machine.made, ...prepareWithPlaybook(name, context, this, machine.made));
      return new DynamicResource(rejoin, `${name}-rejoin`, inputs, { parent: this, dependsOn });
    })((resource) => (resource ? after(resource) : after()));
  }

  private firstBootConfig(key: tls.PrivateKey): pulumi.Output<string> {
    const hostKey = { privateKey: key.privateKeyOpenssh, publicKey: key.publicKeyOpenssh };
    const firstBoot = pulumi.output({ hostKey, needsAgent: this.planned.address === undefined });
    return pulumi
      .all([firstBoot, this.context.groupOf(this.planned).resolvedSettings])
      .apply(([known, settings]) => firstBootConfig(known, wayOutAtFirstBoot(settings), settings.guest.cloudConfig));
  }

  /** The one connection that is taken on trust. It carries no secret. */
  private learnHostKey(login: Login): pulumi.Output<string> {
    const text = hostKeyScript(this.context.settings, this.planned);
    const script = { login, text, runs: "once" as const, triggers: [this.identity] };
    return new RemoteScript(`${this.name}-learn-host-key`, script, { parent: this, dependsOn: this.machine.made })
      .result;
  }
}
