import * as pulumi from "@pulumi/pulumi";
import { RandomPassword } from "@pulumi/random";
import { readLedger, type Remembered } from "../compat/ledger-outputs";
import { distributionOf } from "../distribution";
import type { Birth, Distribution } from "../distribution/contract";
import { ownedFileRules } from "../guest/owned-files";
import { createHypervisor, hypervisorAccess } from "../hypervisor";
import type { HypervisorAccess } from "../hypervisor/access";
import type { Hypervisor, KnownMachine, MachineSpec } from "../hypervisor/hypervisor";
import { rolledOutChangeRules, standingChangeRules } from "../ledger/change-rules";
import type { MachineRecord } from "../ledger/machine-records";
import type { Authority } from "../providers/authority";
import { teardown } from "../providers/teardown";
import { after, type Prerequisites } from "../pulumi/after";
import { unlessAbsent } from "../pulumi/declare-late";
import { DynamicResource } from "../pulumi/dynamic-resource";
import { Protection } from "../pulumi/protection";
import { report } from "../pulumi/report";
import { RUN_ID } from "../pulumi/run-id";
import type { ClusterArgs } from "../settings/args";
import { groupSettings } from "../settings/group-settings";
import { fixedNodes, type MachinePlan, planMachines, type PlannedMachine } from "../settings/plan";
import { requestsIn } from "../settings/recovery";
import { leakRules } from "../settings/rules/leaks";
import type { Settings } from "../settings/schema";
import { volumeOwnerOf } from "../settings/volumes";
import { ownAuthority } from "./authority";
import { withDownloads } from "./downloads";
import { Ledger } from "./ledger";
import { givenKey, ownKeys } from "./login-keys";
import { readSettings } from "./read-settings";

/** The settings as they are for one group's machines. */
export interface GroupContext {
  settings: Settings;
  resolvedSettings: pulumi.Output<Settings>;
  /** Ours and the user's. */
  authorizedKeys: pulumi.Output<string[]>;
}

/** What a cluster's parts share: settings, plan, ledger, hypervisor and login. */
export class ClusterContext {
  readonly settings: Settings;
  /** The settings with every secret known. */
  readonly resolvedSettings: pulumi.Output<Settings>;
  readonly plan: MachinePlan;
  readonly distribution: Distribution;
  readonly ledger: Ledger;
  readonly hypervisor: Hypervisor;
  /** Secret. */
  readonly access: pulumi.Output<HypervisorAccess>;
  /** Deletes the nodes' machines when the cluster goes. */
  readonly teardown: pulumi.Resource;
  /** Today's, and then the next. */
  readonly privateKeys: pulumi.Output<string>[];
  /** The same as `resolvedSettings`, with each address under `manifests` downloaded. */
  readonly withManifests: pulumi.Output<Settings>;
  readonly birth: pulumi.Output<Birth>;
  readonly remembered: Remembered;
  /** Secret. With `https` and no `acme`. */
  readonly httpsCa?: pulumi.Output<Authority>;

  private readonly publicKeys: pulumi.Output<string[]>;
  private readonly groups = new Map<string, GroupContext>();
  private readonly holdsData: (pulumi.Resource | Prerequisites)[] = [];

  constructor(
    private readonly name: string,
    args: ClusterArgs,
    private readonly parent: pulumi.Resource,
  ) {
    const { settings, resolvedSettings } = readSettings(args, parent);
    const plan = planMachines(settings);
    const access = resolvedSettings.apply(hypervisorAccess);
    const entries = {
      changeRules: standingChangeRules(settings, plan),
      machines: { settings, plan, access },
      restores: Object.keys(requestsIn(settings)).length > 0,
      rotates: settings.rotate.agentToken > 0,
    };
    const ledger = new Ledger(`${name}-ledger`, entries, { parent });
    const { privateKeys, publicKeys } = settings.guest.privateKey
      ? givenKey(resolvedSettings)
      : ownKeys(name, settings, { parent, dependsOn: [ledger] });

    this.settings = settings;
    this.resolvedSettings = resolvedSettings;
    this.plan = plan;
    this.distribution = distributionOf(settings);
    this.access = access;
    this.ledger = ledger;
    this.remembered = readLedger(ledger, settings);
    const { allowances, retention, birth } = this.remembered;
    const { clusterId, placement } = ledger;
    const endpoint = unlessAbsent(ledger.endpoint).apply((known = "") => known);
    const siteLosses = unlessAbsent(ledger.siteLosses).apply((count = 0) => count);
    const remembered = { clusterId, placement, allowances, endpoint, retention, siteLosses };
    const [afterTeardown, setTeardown] = pulumi.deferredOutput<never[]>();
    this.hypervisor = createHypervisor(
      name,
      { settings, resolvedSettings, plan, ...remembered, afterTeardown },
      parent,
    );
    this.teardown = this.declareTeardown();
    setTeardown(after(this.teardown));
    this.privateKeys = privateKeys.map((key) => pulumi.secret(key));
    this.publicKeys = publicKeys;
    this.withManifests = withDownloads(name, settings, resolvedSettings, parent);
    this.birth = birth;
    if (settings.https && !settings.https.acme) {
      const subject = { commonName: `kubestead ${settings.name}`, domain: settings.https.domain };
      this.httpsCa = ownAuthority(`${name}-https-ca`, subject, { parent, dependsOn: [ledger] });
    }
  }

  groupOf(machine: PlannedMachine): GroupContext {
    if (!this.groups.has(machine.path)) {
      const settings = groupSettings(this.settings, machine);
      this.groups.set(machine.path, {
        settings,
        resolvedSettings: this.resolvedSettings.apply((known) => groupSettings(known, machine)),
        authorizedKeys: this.publicKeys.apply((ours) => [...ours, ...settings.guest.sshKeys]),
      });
    }
    return this.groups.get(machine.path)!;
  }

  hostOf(machine: PlannedMachine): pulumi.Output<string> {
    return this.ledger.placement.apply((placement) => placement[machine.key]!);
  }

  machineSpec(planned: PlannedMachine): Omit<MachineSpec, "protect"> {
    const record = this.knownAbout(planned);
    // `destroy --run-program` makes no teardown where state has none, and passes over whatever waits for one.
    const prerequisites = record.apply(({ isRetained }) => (isRetained ? after(this.teardown) : after()));
    return { planned, host: this.hostOf(planned), keys: this.groupOf(planned).authorizedKeys, record, prerequisites };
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

  /** Records what has now reached every node, and puts all that leads to it, and the guards, under protection. */
  close(done: Prerequisites, guards: Prerequisites[] = []): void {
    const { name, parent, settings } = this;
    const entries = { changeRules: rolledOutChangeRules(settings) };
    const rolledOut = new Ledger(`${name}-rolled-out`, entries, { parent, dependsOn: done });
    if (!settings.controlPlane) return;
    const { protect } = settings.controlPlane;
    new Protection(`${name}-protect-machines`, protect, after(...this.holdsData), parent);
    new Protection(`${name}-protect-all`, protect, after(rolledOut, ...guards), parent);
  }

  private knownAbout({ key }: PlannedMachine): pulumi.Output<KnownMachine> {
    return pulumi.all([this.remembered.records, this.ledger.placement]).apply(([known, hosts]) => {
      const record: Partial<MachineRecord> = known?.machines[key] ?? {};
      const { identity = "", host = hosts[key]!, hasMoved = false, isSetUp = false, hostKey, contact, build } = record;
      const { isRemade = false, rebuild } = known?.reviewedIn === RUN_ID ? record : {};
      const [trigger, isRetained] = [record.origin ?? identity, known !== undefined];
      return { identity, trigger, host, hasMoved, hostKey, contact, build, isSetUp, isRetained, isRemade, rebuild };
    });
  }

  private declareTeardown(): pulumi.Resource {
    const { clusterId, claims, machines } = this.ledger;
    const identities = machines.apply((records) =>
      Object.fromEntries(fixedNodes(this.plan).map(({ key }) => [key, records[key]?.identity ?? ""])),
    );
    const passed = pulumi.all([this.resolvedSettings, this.remembered.allowances]).apply(([known, allowances]) => {
      report(
        [...leakRules(known, allowances), ...ownedFileRules(known, allowances)],
        "These settings need mending:",
        this.parent,
      );
      return [];
    });
    const volumeOwner = this.settings.volumes && clusterId.apply((id) => volumeOwnerOf(this.settings, id));
    const inputs = { clusterId, access: this.access, claims, identities, volumeOwner };
    return new DynamicResource(teardown, `${this.name}-teardown`, inputs, {
      parent: this.parent,
      dependsOn: after(this.hypervisor.ready, passed),
      additionalSecretOutputs: ["access"],
      // Its deletion must come in the run that declares it, which is how it knows to do nothing.
      deleteBeforeReplace: true,
    });
  }
}
