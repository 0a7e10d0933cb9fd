import * as pulumi from "@pulumi/pulumi";
import { RandomPassword } from "@pulumi/random";
import { withDownloads } from "./addons/downloads";
import { distributionOf } from "./distribution";
import type { Birth, Distribution } from "./distribution/contract";
import { createHypervisor, hypervisorAccess } from "./hypervisor";
import type { HypervisorAccess } from "./hypervisor/access";
import type { Hypervisor, MachineFacts, MachineSpec, Retention } from "./hypervisor/hypervisor";
import { givenKey, ownKeys } from "./node/login-keys";
import { ownedFileRules } from "./node/owned-files";
import { RebuildLine } from "./node/rebuild-line";
import { teardown } from "./node/teardown-provider";
import { rolledOutChangeRules, standingChangeRules } from "./plan/change-rules";
import type { Entries } from "./plan/entries";
import { Ledger } from "./plan/ledger";
import type { MachineRecord } from "./plan/machine-records";
import { after, type Prerequisites } from "./pulumi/after";
import { unlessAbsent } from "./pulumi/declare-late";
import { DynamicResource } from "./pulumi/dynamic-resource";
import { Protection } from "./pulumi/protection";
import { report } from "./pulumi/report";
import { readSettings } from "./read-settings";
import type { ClusterArgs } from "./settings/args";
import { groupSettings } from "./settings/group-settings";
import { inheritanceOf, type Inherited } from "./settings/inherited";
import { fixedNodes, type MachinePlan, planMachines, type PlannedMachine } from "./settings/plan";
import { leakRules } from "./settings/rules/leaks";
import type { Settings } from "./settings/schema";
import { volumeOwnerOf } from "./settings/volumes";

/** The machine that the rollout works towards. */
export type Aim = pulumi.Output<{ identity: string; host: string; isDue: boolean; image: string }>;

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
  readonly inherited: pulumi.Output<Inherited>;
  readonly retention: pulumi.Output<Retention>;
  readonly rebuildLine = new RebuildLine();

  private readonly publicKeys: pulumi.Output<string[]>;
  private readonly groups = new Map<string, GroupContext>();
  private readonly holdsData: (pulumi.Resource | Prerequisites)[] = [];
  /** Absent while state has an earlier format. */
  private readonly records: pulumi.Output<Pick<Entries, "machines" | "reviewedAt"> | undefined>;
  private readonly startedAt = Date.now();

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
      restores: settings.controlPlane?.restore !== undefined,
      rotates: settings.rotate.agentToken > 0,
      inheritable: inheritanceOf(settings),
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
    // Outside a preview, Pulumi fills an output that state lacks with the input: the ledger's first guess.
    this.records = pulumi
      .all([ledger.bornAt, unlessAbsent(ledger.reviewedAt), unlessAbsent(ledger.machines)])
      .apply(([bornAt, reviewedAt = 0, machines = {}]) =>
        bornAt && !reviewedAt ? undefined : { machines, reviewedAt },
      );
    // `destroy --run-program` does not bring the ledger up to date.
    const inherited = pulumi
      .all([ledger.inherited, this.records])
      .apply(([known, records]) => ({ ...entries.inheritable, ...(records && known) }));
    this.inherited = inherited;
    const { clusterId, placement } = ledger;
    const endpoint = unlessAbsent(ledger.endpoint).apply((known = "") => known);
    const retention = pulumi
      .all([this.records, unlessAbsent(ledger.unretainedOn)])
      .apply(([records, unretainedOn = []]) => ({ isRetained: records !== undefined, unretainedOn }));
    this.retention = retention;
    const [afterTeardown, setTeardown] = pulumi.deferredOutput<never[]>();
    this.hypervisor = createHypervisor(
      name,
      { settings, resolvedSettings, plan, clusterId, placement, inherited, endpoint, retention, afterTeardown },
      parent,
    );
    this.teardown = this.declareTeardown();
    setTeardown(after(this.teardown));
    this.privateKeys = privateKeys.map((key) => pulumi.secret(key));
    this.publicKeys = publicKeys;
    this.withManifests = withDownloads(name, settings, resolvedSettings, parent);
    this.birth = pulumi
      .all([clusterId, inherited])
      .apply(([id, { isBeforeFormat4 }]) => ({ clusterId: id, isBeforeFormat4 }));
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

  /** An output stays in state through runs that change nothing, so one that holds for a single run carries its time. */
  isThisRun(time = 0): boolean {
    return this.startedAt <= time && time <= Date.now();
  }

  machineSpec(planned: PlannedMachine): Omit<MachineSpec, "protect"> {
    const { rebuildLine, teardown } = this;
    const facts = this.factsOf(planned);
    const record = facts.apply(({ present, successor }) =>
      successor
        ? rebuildLine.includes(planned.key).apply((isIn) => (isIn ? successor : present))
        : pulumi.output(present),
    );
    // `destroy --run-program` makes no teardown for state of an earlier format, and passes over whatever waits for one.
    const prerequisites = facts.apply(({ present, successor }) =>
      after(...(present.isRetained ? [teardown] : []), ...(successor ? [rebuildLine.vacated(planned.key)] : [])),
    );
    const isDue = facts.apply(({ successor }) => successor !== undefined);
    const host = this.hostOf(planned);
    return {
      planned,
      host,
      keys: this.groupOf(planned).authorizedKeys,
      present: facts.present,
      isDue,
      record,
      prerequisites,
    };
  }

  aimFor(planned: PlannedMachine): Aim {
    return this.factsOf(planned).apply(({ present, successor }) => {
      const { identity, host } = successor ?? present;
      return { identity, host, isDue: successor !== undefined, image: present.build?.image ?? "" };
    });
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

  private factsOf({ key }: PlannedMachine): pulumi.Output<{ present: MachineFacts; successor?: MachineFacts }> {
    return pulumi.all([this.records, this.ledger.placement]).apply(([known, hosts]) => {
      const isFresh = this.isThisRun(known?.reviewedAt);
      const factsIn = (record: Partial<MachineRecord> = {}): MachineFacts => {
        const { identity = "", host = hosts[key]!, isRemade = false, hasMoved = false, origin, hostKey } = record;
        const ofThisRun = isFresh ? { isRemade, formerIdentity: record.formerIdentity } : { isRemade: false };
        const { build, isSetUp = false } = record;
        return {
          identity,
          host,
          hasMoved,
          origin,
          hostKey,
          build,
          isSetUp,
          isRetained: known !== undefined,
          ...ofThisRun,
        };
      };
      const { successor, ...present } = known?.machines[key] ?? {};
      // The ledger's outputs stay as they are once the successor has taken over.
      if (!isFresh || !successor) return { present: factsIn(successor ?? present) };
      return { present: factsIn(present), successor: factsIn(successor) };
    });
  }

  private declareTeardown(): pulumi.Resource {
    const { clusterId, claims, machines } = this.ledger;
    const identities = machines.apply((records) =>
      Object.fromEntries(
        fixedNodes(this.plan).map(({ key }) => [key, (records[key]?.successor ?? records[key])?.identity ?? ""]),
      ),
    );
    const passed = pulumi.all([this.resolvedSettings, this.inherited]).apply(([known, inherited]) => {
      report(
        [...leakRules(known, inherited), ...ownedFileRules(known, inherited)],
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
