import * as pulumi from "@pulumi/pulumi";
import * as tls from "@pulumi/tls";
import { firstBootConfig } from "../../cloudinit/cloud-config";
import { inPlaceOfLeaveScript } from "../compat/delete-scripts";
import type { Credentials, Member } from "../distribution/contract";
import { egressAtFirstBoot } from "../guest/egress";
import { type DesiredNode, hostKeyScript, nodePassword } from "../guest/scripts";
import type { DesiredGuest } from "../guest/variables";
import { hostKeyOf, type Machine, type KnownMachine } from "../hypervisor/hypervisor";
import type { Contact } from "../hypervisor/vm-notes";
import { guard } from "../providers/guard";
import { STILL_IN_STATE } from "../providers/preparation";
import type { Prerequisites } from "../pulumi/after";
import { DynamicResource } from "../pulumi/dynamic-resource";
import { PlainError } from "../pulumi/plain-error";
import { type Login, loginTo, RemoteScript } from "../pulumi/remote-script";
import { type PlannedMachine, withTopology } from "../settings/plan";
import type { ClusterContext } from "./cluster-context";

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
  readonly record: pulumi.Output<KnownMachine>;
  /** Where it is, or where its rebuild takes it. */
  readonly host: pulumi.Output<string>;
  /** As the run finds the machine. `Rollout.contactOf` gives it as the rollout leaves it. */
  readonly login: Login;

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
    this.record = spec.record;
    this.host = spec.record.apply(({ rebuild, host }) => rebuild?.host ?? host);
    context.protect(this.machine.made);
    pulumi.all([spec.record, this.machine.resourceId]).apply(([{ isRemade }]) => {
      // A preview knows the id only if Pulumi would not make the machine.
      if (isRemade && pulumi.runtime.isDryRun()) throw new PlainError(`${planned.name}: ${STILL_IN_STATE}`);
    });

    const stranger = {
      address: this.machine.address,
      privateKey: context.privateKeys[0]!,
      settings: context.resolvedSettings,
    };
    const atBirth = { address: stranger.address, hostKey: hostKeyOf(spec) ?? this.learnHostKey(loginTo(stranger)) };
    const latest = (part: keyof Contact): pulumi.Output<string> =>
      spec.record.apply(({ contact }) => (contact ? pulumi.output(contact[part]) : atBirth[part]));
    const contact = { address: planned.address ?? latest("address"), hostKey: latest("hostKey") };
    this.login = loginTo({ ...stranger, ...contact });
    this.registerOutputs({ target: { name: planned.name, role: planned.role, ...contact } });
  }

  /** From when `guarded` is done, the machine goes only by a plan, or with the whole cluster. */
  guard(...guarded: pulumi.Resource[]): Prerequisites {
    const { name, context, planned, record, login } = this;
    const inputs = {
      clusterId: context.ledger.clusterId,
      key: planned.key,
      name: planned.name,
      identity: record.identity,
      isServer: planned.role === "server",
      resourceId: this.machine.resourceId,
    };
    const opts = { parent: this, dependsOn: guarded, deletedWith: context.teardown };
    return inPlaceOfLeaveScript(
      context,
      { name, login, parent: this },
      (more) => new DynamicResource(guard, `${name}-guard`, inputs, { ...opts, ...more }),
    );
  }

  member({ credentials, passwordSeed }: Admission): pulumi.Output<Member> {
    const { planned, context } = this;
    return pulumi
      .all([context.groupOf(planned).resolvedSettings, credentials, passwordSeed, this.host, context.birth])
      .apply(([settings, known, seed, host, birth]) => {
        const password = nodePassword(String(seed), planned.name);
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

  private firstBootConfig(key: tls.PrivateKey): pulumi.Output<string> {
    const hostKey = { privateKey: key.privateKeyOpenssh, publicKey: key.publicKeyOpenssh };
    const firstBoot = pulumi.output({ hostKey, needsAgent: this.planned.address === undefined });
    return pulumi
      .all([firstBoot, this.context.groupOf(this.planned).resolvedSettings])
      .apply(([known, settings]) => firstBootConfig(known, egressAtFirstBoot(settings), settings.guest.cloudConfig));
  }

  /** The one connection that is taken on trust. It carries no secret. */
  private learnHostKey(login: Login): pulumi.Output<string> {
    const text = hostKeyScript(this.context.settings, this.planned);
    const script = { login, text, runs: "once" as const, triggers: [this.record.identity] };
    return new RemoteScript(`${this.name}-learn-host-key`, script, { parent: this, dependsOn: this.machine.made })
      .result;
  }
}
