import * as pulumi from "@pulumi/pulumi";
import { RandomPassword } from "@pulumi/random";
import * as tls from "@pulumi/tls";
import { parsePrivateKey } from "sshpk";
import { distributionOf } from "./distribution";
import type { Distribution } from "./distribution/contract";
import { createHypervisor } from "./hypervisor";
import type { Hypervisor } from "./hypervisor/hypervisor";
import { rolledOutChangeRules, standingChangeRules } from "./plan/change-rules";
import { Ledger } from "./plan/ledger";
import { after, type Prerequisites } from "./pulumi/after";
import { Protection } from "./pulumi/protection";
import { readSettings } from "./read-settings";
import type { ClusterArgs } from "./settings/args";
import { inheritanceOf, type Inherited, NOTHING_INHERITED } from "./settings/inherited";
import { type Plan, planMachines, type PlannedMachine } from "./settings/plan";
import type { Settings } from "./settings/schema";

/** Certificates last 365 days. Any `up` in the last third of that renews them. */
const CERTIFICATE_PERIOD_MS = 240 * 24 * 60 * 60 * 1000;

/** What a cluster's parts share: settings, plan, ledger, hypervisor and login. */
export class ClusterContext {
  readonly settings: Settings;
  /** The settings with every secret known. */
  readonly resolvedSettings: pulumi.Output<Settings>;
  readonly plan: Plan;
  readonly distribution: Distribution;
  readonly ledger: Ledger;
  readonly hypervisor: Hypervisor;
  readonly privateKey: pulumi.Output<string>;
  /** Ours and the user's. */
  readonly authorizedKeys: pulumi.Output<string[]>;
  readonly certificatePeriod: pulumi.Output<number>;
  /** True in the run that makes the ledger, when no machine can be in service yet. */
  readonly isFirstRun: pulumi.Output<boolean>;
  readonly inherited: pulumi.Output<Inherited>;

  private readonly holdsData: (pulumi.Resource | Prerequisites)[] = [];

  constructor(
    private readonly name: string,
    args: ClusterArgs,
    private readonly parent: pulumi.Resource,
  ) {
    const startedAt = Date.now();
    const { settings, resolvedSettings } = readSettings(args, parent);
    const plan = planMachines(settings);
    const distribution = distributionOf(settings);
    const changeRules = [...standingChangeRules(settings, plan), ...distribution.changeRules(settings)];
    const restores = settings.controlPlane?.restore !== undefined;
    const inheritable = inheritanceOf(settings);
    const ledger = new Ledger(`${name}-ledger`, { changeRules, plan, restores, inheritable }, { parent });
    const inherited = ledger.inherited.apply((known) => known ?? NOTHING_INHERITED);
    const { privateKey, publicKeys } = settings.guest.privateKey
      ? givenKey(resolvedSettings)
      : ownKeys(name, settings, { parent, dependsOn: [ledger] });

    this.settings = settings;
    this.resolvedSettings = resolvedSettings;
    this.plan = plan;
    this.distribution = distribution;
    this.ledger = ledger;
    this.inherited = inherited;
    const { clusterId, placement } = ledger;
    this.hypervisor = createHypervisor(
      name,
      { settings, resolvedSettings, plan, clusterId, placement, inherited },
      parent,
    );
    this.privateKey = pulumi.secret(privateKey);
    this.authorizedKeys = publicKeys.apply((ours) => [...ours, ...settings.guest.sshKeys]);
    this.isFirstRun = ledger.bornAt.apply((bornAt) => startedAt <= bornAt && bornAt <= Date.now());
    this.certificatePeriod = ledger.bornAt.apply((bornAt) =>
      bornAt ? Math.max(0, Math.floor((Date.now() - bornAt) / CERTIFICATE_PERIOD_MS)) : 0,
    );
  }

  hostOf(machine: PlannedMachine): pulumi.Output<string> {
    return this.ledger.placement.apply((placement) => placement[machine.key]!);
  }

  /** Lower case only: k3s would take a secret that opens with K10 for a full token. */
  randomSecret(
    name: string,
    { generation = 0, ...opts }: pulumi.CustomResourceOptions & { generation?: number },
  ): pulumi.Output<string> {
    const shape = { length: 48, special: false, upper: false, keepers: { generation: String(generation) } };
    const secret = new RandomPassword(name, shape, { ...opts, dependsOn: [this.ledger] });
    this.protect(secret);
    return pulumi.secret(secret.result);
  }

  /** Puts these under `controlPlane.protect` as soon as they exist, so also after an `up` that fails. */
  protect(...resources: (pulumi.Resource | Prerequisites)[]): void {
    this.holdsData.push(...resources);
  }

  /** Records what has now reached every node, and puts all that leads to it or to `lastSteps` under protection. */
  close(done: (pulumi.Resource | Prerequisites)[], lastSteps: pulumi.Resource[] = []): void {
    const { name, parent, settings } = this;
    const entries = { changeRules: rolledOutChangeRules(settings), plan: this.plan };
    const rolledOut = new Ledger(`${name}-rolled-out`, entries, { parent, dependsOn: after(...done) });
    if (!settings.controlPlane) return;
    const { protect } = settings.controlPlane;
    new Protection(`${name}-protect-machines`, protect, after(...this.holdsData), parent);
    new Protection(`${name}-protect-all`, protect, after(rolledOut, ...lastSteps), parent);
  }
}

interface Keys {
  privateKey: pulumi.Output<string>;
  publicKeys: pulumi.Output<string[]>;
}

/** Nodes let in the next key before it is ever used, so a rotation logs in with the new key and takes the old one away. */
function ownKeys(name: string, { rotate }: Settings, opts: pulumi.CustomResourceOptions): Keys {
  const keys = [rotate.sshKey, rotate.sshKey + 1].map(
    (generation) => new tls.PrivateKey(`${name}-ssh-key-${generation}`, { algorithm: "ED25519" }, opts),
  );
  return {
    privateKey: keys[0]!.privateKeyOpenssh,
    publicKeys: pulumi.all(keys.map((key) => key.publicKeyOpenssh.apply((text) => `${String(text).trim()} kubestead`))),
  };
}

function givenKey(resolvedSettings: pulumi.Output<Settings>): Keys {
  const privateKey = resolvedSettings.apply(({ guest }) => guest.privateKey!);
  const publicKeys = privateKey.apply((key) => [parsePrivateKey(key).toPublic().toString("ssh")]);
  return { privateKey, publicKeys: pulumi.unsecret(publicKeys) };
}
