// A cluster in memory, behind the two seams of a rollout: the hypervisor's control, and scripts over SSH.
// The product's own observation, plan, lifecycle and operations run on it. Each script does what its shell function does.
import { readVmNotes, withRebuild } from "../../../components/hypervisor/vm-notes";
import type { Control, ObservedMachine } from "../../../components/hypervisor/control";
import { rollOut } from "../../../components/rollout/lifecycle";
import { LiveOperations } from "../../../components/rollout/operations";
import type { RolloutInputs } from "../../../components/rollout/inputs";
import type { Scripts } from "../../../components/rollout/scripts";
import { makePlan } from "../../../components/plan/plan";
import { type Member, NO_PROGRESS, type WantedNode } from "../../../components/plan/situation";
import type { RunPlan } from "../../../components/plan/steps";

export interface ModelSettings {
  servers: number;
  workers: number;
  maxUnavailable: number;
  memory: number;
  disk: number;
  minor: number;
  /** `bad` keeps a node's service from starting. */
  serverConfig: string;
  agentConfig: string;
  packages: string;
  tier: string;
  discardVolumesOn: string[];
  /** `bad` never boots. */
  image: string;
  /** Every one asks for a reboot. */
  patch?: string;
  /** For every node but a lone server. */
  rebuild: number;
  awayHosts: string[];
  /** The name of the autoscaler's template. Absent with no autoscaler. */
  template?: string;
}

const DEFAULTS: ModelSettings = {
  ...{ servers: 3, workers: 3, maxUnavailable: 1, memory: 4096, disk: 32, minor: 33 },
  ...{ serverConfig: "a", agentConfig: "a", packages: "a", tier: "web", discardVolumesOn: [] },
  ...{ rebuild: 0, image: "good", awayHosts: [] },
};

export const HOSTS = ["h0", "h1", "h2"];

/** No storage has room for a disk of this size. */
export const HUGE_DISK = 3200;

interface Vm {
  identity: string;
  /** The number of `rebuild` that it was made with. */
  built: number;
  /** Our line in its notes, but for the build. */
  notes: string;
  /** The disks that a rebuild has put aside. */
  aside?: Pick<Vm, "state" | "disk" | "hasExtraDisk">;
  host: string;
  home?: string;
  isOn: boolean;
  hangs: boolean;
  boots: number;
  memory: number;
  disk: number;
  hasExtraDisk?: boolean;
  /** It grows to the disk at a boot. */
  fileSystem: number;
  /** What is on its disk, by the name of the state file, and `files` and `packages`. */
  state: Record<string, string>;
  /** What its service has started with. */
  running?: { files: string; version: string };
}

interface KubeNode {
  labels: Record<string, string>;
  annotations: Record<string, string>;
  bootId: string;
}

const isServer = (name: string) => name.startsWith("server-");
const versionOf = (minor: number) => `v1.${minor}.0`;

export class Model {
  readonly vms = new Map<string, Vm>();
  readonly nodes = new Map<string, KubeNode>();
  /** By the node that holds it: the uid of a local volume. */
  readonly volumes = new Map<string, string>();
  /** The autoscaler's nodes. */
  readonly clones = new Set<string>();
  /** Each rule that a run has broken. */
  readonly harm: string[] = [];
  settings = DEFAULTS;
  hasSharedStorage = false;
  /** All that Pulumi's state remembers here. */
  members: Member[] = [];
  /** Runs as a node is drained. */
  duringDrain = (_name: string): unknown => undefined;
  private template?: string;
  /** The data that the user has been shown in a refusal, and has given up. */
  private readonly givenUp = new Set<string>();
  /** One that the run found down may come and go again while it is mended. */
  private readonly seenUp = new Set<string>();
  private made = 0;
  /** How many more changes the run may make before it is killed. */
  private fuse = Infinity;

  constructor(settings: Partial<ModelSettings> = {}) {
    this.settings = { ...DEFAULTS, ...settings };
    this.makeVms();
    this.install("server-0");
    this.startService("server-0");
    Object.assign(this.vms.get("server-0")!.state, { joined: "1", restart: "" });
  }

  get names(): string[] {
    const group = (prefix: string, count: number) => Array.from({ length: count }, (_, n) => `${prefix}-${n}`);
    return [...group("server", this.settings.servers), ...group("pool", this.settings.workers)];
  }

  async plan(settings: Partial<ModelSettings> = {}): Promise<RunPlan> {
    this.settings = { ...this.settings, ...settings };
    return makePlan(await this.operations().observe(NO_PROGRESS));
  }

  addVolume(name: string): void {
    if (this.vms.has(name) || this.clones.has(name)) this.volumes.set(name, `v${this.made++}`);
  }

  addClone(): string {
    const name = `model-${String(this.made++).padStart(36, "0")}`;
    if (this.template) this.clones.add(name);
    return name;
  }

  /** As a user who makes this edit, and copies the entries from its refusals into the file. */
  async consent(settings: Partial<ModelSettings>, agrees = (_name: string) => true): Promise<void> {
    const entries = (await this.plan(settings)).refusals.flatMap((it) => /add (\S+@\w+) to/.exec(it)?.[1] ?? []);
    const agreed = entries.filter((entry) => agrees(entry.split("@")[0]));
    for (const data of agreed.flatMap((entry) => this.dataOn(entry.split("@")[0]))) this.givenUp.add(data);
    this.settings = { ...this.settings, discardVolumesOn: [...this.settings.discardVolumesOn, ...agreed] };
  }

  /** Gives the failure, if there is one. */
  async up(settings: Partial<ModelSettings> = {}, killAfter = Infinity): Promise<string | undefined> {
    this.settings = { ...this.settings, ...settings };
    this.fuse = killAfter;
    this.makeVms();
    try {
      const operations = this.operations();
      const { refusals } = makePlan(await operations.observe(NO_PROGRESS));
      if (refusals.length > 0) return refusals.join("\n");
      const { left } = await rollOut(operations, () => Promise.resolve());
      this.members = this.wantedNodes();
      if (operations.situation.seen.cluster && !left.some(({ holdsTheRest }) => holdsTheRest)) this.editTemplate();
      return left.map(({ name, why }) => `${name}: ${why}`).join("\n") || undefined;
    } catch (error) {
      return (error as Error).message;
    } finally {
      this.fuse = Infinity;
    }
  }

  /** How it differs from a whole cluster with the present settings. */
  faults(): string[] {
    const { memory, disk, packages, tier, patch } = this.settings;
    const extra = [...this.vms.keys(), ...this.nodes.keys()].filter((name) => !this.names.includes(name));
    const wrong = this.names.flatMap((name) => {
      const [vm, node] = [this.vms.get(name), this.nodes.get(name)];
      if (vm && this.isAway(name)) return vm.isOn ? `${name} runs on a host that is out of service` : [];
      if (!vm || !node || !this.isUp(name)) return `${name} is not Ready`;
      const checks = {
        memory: vm.memory === memory,
        disk: vm.disk >= disk && vm.fileSystem === vm.disk,
        packages: vm.state.packages === packages,
        config: vm.running!.files === this.filesOf(name),
        version: vm.running!.version === versionOf(this.settings.minor),
        patch: !patch || (vm.state.patches?.includes(patch) && vm.state.reboot !== `${patch} ${this.bootIdOf(name)}`),
        rebuild: !this.needsRebuild(name) && !vm.aside && !readVmNotes(vm.notes).rebuild,
        zone: node.labels["topology.kubernetes.io/zone"] === vm.host,
        label: node.labels.tier === tier,
        cordon: !node.annotations["kubestead.io/cordoned"],
      };
      return Object.entries(checks).flatMap(([what, holds]) => (holds ? [] : `${name}: ${what}`));
    });
    return [...extra.map((name) => `${name} is still there`), ...wrong];
  }

  private dataOn(name: string): string[] {
    const { hasExtraDisk, identity, notes = "" } = this.vms.get(name) ?? {};
    const disk = `the disk of ${identity} after ${readVmNotes(notes).reimages} rebuilds`;
    return [this.volumes.get(name) ?? [], hasExtraDisk ? disk : []].flat();
  }

  private loseDataOn(name: string): void {
    const unasked = this.dataOn(name).filter((data) => !this.givenUp.has(data));
    this.harm.push(...unasked.map((data) => `${data} on ${name} was deleted`));
    this.volumes.delete(name);
  }

  /** Whatever follows the rollout. The clones of any other template go, and nothing asks again. */
  private editTemplate(): void {
    if (this.template === this.settings.template) return;
    this.change(() => {
      for (const name of this.clones) this.loseDataOn(name);
      this.clones.clear();
      this.template = this.settings.template;
    });
  }

  private isAway(name: string): boolean {
    return this.settings.awayHosts.includes(this.vms.get(name)!.host);
  }

  private needsRebuild(name: string): boolean {
    const isLone = isServer(name) && this.settings.servers === 1;
    return this.vms.has(name) && this.vms.get(name)!.built < this.settings.rebuild && !isLone && !this.isAway(name);
  }

  private isUp(name: string): boolean {
    const vm = this.vms.get(name);
    return Boolean(vm?.isOn && !vm.hangs && vm.running && this.nodes.get(name)?.bootId === this.bootIdOf(name));
  }

  private bootIdOf(name: string): string {
    return `${this.vms.get(name)?.identity}-${this.vms.get(name)?.boots}`;
  }

  /** As with k3s, etcd's members are the servers that have a Node. */
  private get etcd(): string[] {
    return [...this.nodes.keys()].filter(isServer);
  }

  private get hasQuorum(): boolean {
    return this.etcd.filter((name) => this.isUp(name)).length > this.etcd.length / 2;
  }

  private filesOf(name: string): string {
    return isServer(name) ? this.settings.serverConfig : this.settings.agentConfig;
  }

  /** Pulumi's part, and the preparation's. */
  private makeVms(): void {
    const { memory, disk, rebuild, awayHosts } = this.settings;
    const hosts = HOSTS.filter((host) => !awayHosts.includes(host));
    for (const name of this.names.filter((it) => !this.vms.has(it))) {
      const size = disk < HUGE_DISK ? disk : DEFAULTS.disk;
      this.vms.set(name, {
        identity: `m${this.made++}`,
        notes: "machine",
        built: rebuild,
        host: hosts[Number(name.split("-")[1]) % hosts.length],
        isOn: true,
        hangs: false,
        boots: 1,
        memory,
        disk: size,
        fileSystem: size,
        state: {},
      });
    }
  }

  private change(effect: () => unknown): void {
    if (this.fuse-- <= 0) throw new Error("killed");
    effect();
  }

  private takeDown(name: string): void {
    const others = this.etcd.filter((other) => other !== name && !this.isUp(other));
    if (this.seenUp.has(name) && this.isUp(name) && this.etcd.includes(name) && others.length > 0)
      this.harm.push(`${name} went down beside ${others.join()}`);
    this.vms.get(name)!.running = undefined;
  }

  private startService(name: string): void {
    const vm = this.vms.get(name)!;
    const isEvicted = isServer(name) && vm.state.joined && !this.nodes.has(name);
    if (vm.state.files === "bad" || !vm.state.files || isEvicted) return;
    vm.running = { files: vm.state.files, version: vm.state.installed.split(" ")[0] };
    this.nodes.set(name, { labels: {}, annotations: {}, ...this.nodes.get(name), bootId: this.bootIdOf(name) });
  }

  private boot(name: string): void {
    const vm = this.vms.get(name)!;
    Object.assign(vm, {
      isOn: true,
      hangs: vm.state.image === "bad",
      memory: this.settings.memory,
      fileSystem: vm.disk,
      boots: vm.boots + 1,
    });
    delete vm.state["reboot-required"];
    if (vm.state.joined) this.startService(name);
  }

  private install(name: string): void {
    const { state } = this.vms.get(name)!;
    const wanted = { files: this.filesOf(name), installed: `${versionOf(this.settings.minor)} 0` };
    if (state.files !== wanted.files || state.installed !== wanted.installed) state.restart = "1";
    Object.assign(state, wanted);
  }

  private requireReady(name: string): void {
    if (!this.isUp(name) || !this.hasQuorum) throw new Error(`${name}: failed while waiting for Ready`);
  }

  private onNode(name: string, step: string, variables: Record<string, unknown>): string {
    const vm = this.vms.get(name);
    if (!vm?.isOn || vm.hangs) throw new Error(`${name}: it does not answer on SSH`);
    const { state } = vm;
    const setUp = () => this.change(() => (state.packages = this.settings.packages));
    const record = () => this.change(() => (state.applied = String(variables.APPLIED)));
    // A script outlives a killed run, so a service that it has stopped is started again.
    const restart = () => this.change(() => (this.takeDown(name), this.startService(name)));
    const converge = () => {
      setUp();
      this.change(() => (variables.IS_RESTART_PENDING && (state.restart = "1"), this.install(name)));
      if (state.restart || !state.joined) restart();
      if (vm.running) state.joined = "1";
      this.requireReady(name);
      this.change(() => (state.restart = ""));
      record();
    };
    const steps: Record<string, () => void> = {
      await_boot: () => {},
      prepare: () => {},
      download_release: () => {},
      await_ready: () => this.requireReady(name),
      start_services: restart,
      regain_majority: () =>
        this.change(() => {
          for (const other of this.hasQuorum ? [] : this.etcd) if (other !== name) this.nodes.delete(other);
        }),
      record_applied: record,
      forget_membership: () => this.change(() => Object.assign(state, { joined: "", applied: "" })),
      join_as_fixed_node: converge,
      roll_node: converge,
      patch_node: () => {
        this.change(() => (state["reboot-required"] = "1"));
        this.change(() => (state.reboot = `${variables.PATCH} ${this.bootIdOf(name)}`));
        this.change(() => (state.patches = `${state.patches ?? ""} ${variables.PATCH}`));
      },
      update_node: () => {
        setUp();
        if (!variables.IS_RESTART_PENDING) state.files = this.filesOf(name);
        record();
      },
    };
    steps[step]();
    return step === "patch_node" ? "reboot" : "";
  }

  private onAdmin(server: string, step: string, variables: any): void {
    if (!this.isUp(server) || !this.hasQuorum) throw new Error(`${server}: the API does not answer`);
    const cordon = (name: string) =>
      Object.assign(this.nodes.get(name)?.annotations ?? {}, { "kubestead.io/cordoned": "true" });
    const uncordon = (name: string) => delete this.nodes.get(name)?.annotations["kubestead.io/cordoned"];
    const steps: Record<string, () => unknown> = {
      snapshot_for_occasion: () => {},
      drain_node: () => (cordon(variables.NODE), this.duringDrain(variables.NODE)),
      cordon_nodes: () => variables.NODES.forEach(cordon),
      locate_nodes: () => {
        for (const [name, ...pairs] of variables.PLACES.map((line: string) => line.split(" ")))
          Object.assign(this.nodes.get(name)!.labels, Object.fromEntries(pairs.map((it: string) => it.split("="))));
      },
      uncordon_node: () => uncordon(variables.NODE),
      deregister: () => {
        if (isServer(variables.NODE) && this.vms.get(variables.NODE)?.state.joined) this.takeDown(variables.NODE);
        this.nodes.delete(variables.NODE);
      },
      label_nodes: () => {
        for (const { metadata } of JSON.parse(variables.OBJECTS).items) {
          Object.assign(this.nodes.get(metadata.name)!.labels, metadata.labels);
          Object.assign(this.nodes.get(metadata.name)!.annotations, metadata.annotations);
        }
        variables.CORDONED.forEach(uncordon);
      },
    };
    this.change(steps[step]);
  }

  private answer(name: string, question: string): string {
    const { state, hangs, running } = this.vms.get(name)!;
    if (hangs) throw new Error(`${name}: it does not answer on SSH`);
    this.seenUp[this.isUp(name) ? "add" : "delete"](name);
    const api = isServer(name) && this.isUp(name) && this.hasQuorum ? "1" : "";
    const own = { ...state, boot: this.bootIdOf(name), service: running ? "active" : "stopped", api };
    const words =
      question === "observe_node" ? own : { objects: JSON.stringify(this.objects()), etcd: this.etcd.join(" ") };
    return Object.entries(words)
      .map(([word, value]) => `${word} ${value}\n`)
      .join("");
  }

  private objects(): object {
    const nodes = [...this.nodes].map(([name, { labels, annotations, bootId }]) => ({
      kind: "Node",
      metadata: { name, labels: { ...labels, "kubernetes.io/hostname": name }, annotations },
      spec: { unschedulable: "kubestead.io/cordoned" in annotations },
      status: {
        conditions: [{ type: "Ready", status: this.isUp(name) ? "True" : "Unknown" }],
        nodeInfo: { bootID: bootId },
      },
    }));
    const volumes = [...this.volumes].map(([name, uid]) => {
      const matchExpressions = [{ key: "kubernetes.io/hostname", operator: "In", values: [name] }];
      const spec = { nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } } };
      return { kind: "PersistentVolume", metadata: { name: `on-${name}`, uid }, spec };
    });
    return { items: [...nodes, ...volumes] };
  }

  private control(): Control {
    const observed = ([name, { identity, built, notes, isOn, memory, disk, hasExtraDisk, host, home }]: [string, Vm]): [
      string,
      ObservedMachine,
    ] => {
      const shape = {
        hardware: { cores: 2, sockets: 1, memory },
        bootSlot: "scsi0",
        disks: { scsi0: disk, ...(hasExtraDisk && { scsi1: 8 }) },
      };
      const build = { image: "debian", numbers: { all: built } };
      const place = { host, home, canMigrate: this.hasSharedStorage };
      return [
        name,
        {
          key: name,
          name,
          vmId: 0,
          ...readVmNotes(notes),
          identity,
          build,
          hardwareId: "",
          isRunning: isOn,
          ...shape,
          ...place,
        },
      ];
    };
    const guests = [this.template ?? [], ...this.clones].flat().map((name) => ({ name, vmId: 0, memory: 0 }));
    return {
      observe: async () => Object.fromEntries([...this.vms].map(observed)),
      start: async ({ name }) => this.change(() => this.boot(name)),
      markSetUp: async () => {},
      applyDetails: async () => {},
      reboot: async ({ name }, { disks: [{ size }] }) => {
        const vm = this.vms.get(name)!;
        if (size >= HUGE_DISK) throw new Error("no space left");
        this.change(() => (vm.disk = Math.max(vm.disk, size)));
        this.change(() => (this.takeDown(name), (vm.isOn = false)));
        this.change(() => this.boot(name));
      },
      shutDown: async ({ name }) =>
        this.change(() => {
          if (!this.isAway(name)) this.takeDown(name);
          Object.assign(this.vms.get(name)!, { isOn: false, running: undefined });
          if (!this.hasQuorum) this.harm.push(`etcd lost its majority with ${name}`);
        }),
      editNotes: async ({ name }, edit) => {
        const vm = this.vms.get(name)!;
        const notes = edit(vm.notes);
        this.change(() => Object.assign(vm, { notes, built: readVmNotes(notes).build?.numbers.all ?? vm.built }));
      },
      reimage: async ({ name }, { disks: [{ size }] }, _system, rebuild) => {
        const vm = this.vms.get(name)!;
        this.change(() => (this.takeDown(name), (vm.isOn = false)));
        this.change(() => (vm.notes = withRebuild(vm.notes, rebuild)));
        if (size >= HUGE_DISK) throw new Error("no space left");
        this.change(() => {
          this.loseDataOn(name);
          const aside = { state: vm.state, disk: vm.disk, hasExtraDisk: vm.hasExtraDisk };
          Object.assign(vm, { aside, state: { image: this.settings.image }, disk: size, hasExtraDisk: false });
        });
        this.change(() => this.boot(name));
      },
      restoreDisks: async ({ name, rebuild }) => {
        const vm = this.vms.get(name)!;
        if (!rebuild) return;
        this.change(() => (this.takeDown(name), Object.assign(vm, { isOn: false, ...vm.aside, aside: undefined })));
        this.change(() => (vm.notes = withRebuild(vm.notes)));
      },
      freeOldDisks: async ({ name }) => this.change(() => (this.vms.get(name)!.aside = undefined)),
      remove: async ({ name }) =>
        this.change(() => {
          this.loseDataOn(name);
          this.takeDown(name);
          this.vms.delete(name);
        }),
      hosts: {
        observe: async () => HOSTS.map((name) => ({ name, isUp: true, isMember: true, guests })),
        awaitBackup: async () => {},
        endpoint: async () => "",
        migrate: async ({ name }, host, home) =>
          this.change(() => Object.assign(this.vms.get(name)!, { host, home: home === host ? undefined : home })),
      },
    };
  }

  private wantedNodes(): WantedNode[] {
    const { memory, disk, packages, tier, maxUnavailable } = this.settings;
    return this.names.map((name) => ({
      ...{
        key: name,
        name,
        identity: this.vms.get(name)?.identity ?? "next",
        nextBuild: this.needsRebuild(name) ? { image: "debian", numbers: { all: this.settings.rebuild } } : undefined,
        image: { made: "debian", wanted: "debian" },
        host: this.vms.get(name)?.host ?? HOSTS[0],
        hosts: HOSTS,
        labels: { tier },
        taints: [],
      },
      ...(isServer(name)
        ? { role: "server", group: "controlPlane", maxUnavailable: 1 }
        : { role: "worker", group: "workers.pool", maxUnavailable }),
      shape: { hardware: { cores: 2, sockets: 1, memory }, disks: [{ size: disk }], details: {} },
      applied: {
        inPlace: { packages },
        details: {},
        restart: { config: this.filesOf(name) },
        hardware: `${memory} ${disk}`,
      },
      files: this.filesOf(name),
      rebootsFor: [],
    }));
  }

  private operations(): LiveOperations {
    const { patch, awayHosts } = this.settings;
    const version = versionOf(this.settings.minor);
    const inputs = {
      clusterId: "model",
      claims: [],
      timeouts: { connect: 1, ready: 1, drain: 1 },
      logins: Object.fromEntries(this.names.map((name) => [name, { address: name, hostKey: "key" }])),
      filePaths: {},
      systems: Object.fromEntries(this.names.map((name) => [name, { hostKey: "key" }])),
      earlierMembers: this.members,
      wanted: {
        ...{ nodes: this.wantedNodes(), version, versionSetting: version },
        ...{ hasServers: true, hasApiAddress: true, isStarting: false, mayRecover: false, protect: false },
        ...{
          discardVolumesOn: this.settings.discardVolumesOn,
          discardObjects: [],
          addons: [],
          references: [],
          emptyManifests: [],
          emptiedManifests: [],
        },
        ...{ nodePrefix: "model", templateName: this.settings.template },
        services: { charts: [], releases: [], addresses: [], datastores: [] },
        ...{ patch: patch && { text: patch, digest: patch }, awayHosts, region: "model", cloneLabels: [], sshKey: 0 },
      },
    };
    const scripts = {
      onNode: async (name: string, step: string, variables: any) => this.onNode(name, step, variables),
      onAdmin: async (name: string, step: string, variables: any) => this.onAdmin(name, step, variables),
      ask: async (name: string, question: string) => this.answer(name, question),
      announce: async () => {},
      contactOf: (address: string) => ({ address, hostKey: "key" }),
      follow: () => {},
      followAll: () => {},
    };
    return new LiveOperations(inputs as unknown as RolloutInputs, this.control(), scripts as unknown as Scripts);
  }
}

export async function wholeModel(settings: Partial<ModelSettings> = {}): Promise<Model> {
  const model = new Model(settings);
  const failure = await model.up();
  if (failure) throw new Error(failure);
  return model;
}
