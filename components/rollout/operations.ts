// The lifecycle's operations on a real cluster: scripts over SSH, and calls to the hypervisor.
import { isLeftToPulumi } from "../compat/retention";
import type { Control } from "../hypervisor/control";
import { SECRETS_KEY, SERVER_TOKEN, serverReports } from "../plan/credentials";
import { judgeDeparture } from "../plan/departures";
import { OUR_LABELS, OUR_TAINTS } from "../plan/diagnosis";
import { judgeRebuild } from "../plan/rebuilds";
import type { Applied, Observation, Progress, Situation } from "../plan/situation";
import type { Step } from "../plan/steps";
import { say } from "../pulumi/engine";
import { inTurn } from "../pulumi/in-turn";
import type { Variables } from "../shell/variables";
import { appliedAtJoin, appliedInPlace, appliedMeanwhile, whileNodesDepart } from "./applied";
import type { RolloutInputs } from "./inputs";
import type { Operations } from "./lifecycle";
import { observe, observeCluster, observeLocalData } from "./observe";
import { Reimaging } from "./reimaging";
import type { Scripts } from "./scripts";
import { thisRun } from "./this-run";

/** For a node that was up a moment ago, or that nothing has been done to. */
const SHORT_WAIT_SECONDS = 30;

/** What this run has only just seen, so that the first look need not. */
export interface HeadStart {
  machines?: Observation["machines"];
  observation?: Observation;
}

export class LiveOperations implements Operations {
  /** As last seen. */
  situation!: Situation;
  private hasStartedAny = false;
  private hasSnapshotForRotation = false;
  private readonly reimaging: Reimaging;

  constructor(
    private readonly inputs: RolloutInputs,
    private readonly control: Control,
    private readonly scripts: Scripts,
    private headStart: HeadStart = {},
  ) {
    this.reimaging = new Reimaging(inputs, control, scripts);
  }

  async observe(progress: Progress): Promise<Situation> {
    const { inputs, control, scripts } = this;
    const { machines, observation } = this.headStart;
    this.headStart = {};
    if (observation) scripts.followAll(observation.machines);
    const seen = observation ?? (await observe(inputs, control, scripts, machines));
    return (this.situation = {
      wanted: whileNodesDepart(inputs.wanted, seen),
      members: inputs.earlierMembers,
      progress,
      seen,
    });
  }

  async powerOn(step: Step): Promise<void> {
    this.hasStartedAny = true;
    await this.scripts.announce(step.name, "starting the VM");
    await this.control.start(step.diagnosis!.machine!, step.diagnosis!.node.shape);
    await this.onNode(step, "await_boot", {}, this.inputs.timeouts.connect);
  }

  startService(step: Step): Promise<void> {
    this.hasStartedAny = true;
    return this.onNode(step, "start_services");
  }

  startKeepalived(step: Step): Promise<void> {
    this.hasStartedAny = true;
    return this.onNode(step, "restart_keepalived");
  }

  renew(step: Step): Promise<void> {
    this.hasStartedAny = true;
    return this.onNode(step, "renew_now");
  }

  recover(step: Step): Promise<void> {
    this.hasStartedAny = true;
    return this.onNode(step, "regain_majority");
  }

  async rotate(step: Step): Promise<void> {
    const rotation = step.rotation!;
    const servers = serverReports(this.situation).map(([name]) => ({ ...step, name }));
    const onAll = (script: string, variables?: Variables): Promise<void> =>
      inTurn(servers, servers.length, (server) => this.onNode(server, script, variables));
    this.hasStartedAny = true;
    if (rotation.of === "proof") {
      await this.onNode(step, "prove_shut_out", {
        SERVERS: servers.map(({ name }) => this.scripts.contactOf(name).address),
      });
      return say("Every server now answers the earlier kubeconfig with 401.");
    }
    if (!this.hasSnapshotForRotation)
      await this.onAdmin("snapshot_for_occasion", { NODE: step.name, OCCASION: "before-rotation" });
    this.hasSnapshotForRotation = true;
    if (rotation.of === "encryption") return this.onNode(step, "enable_encryption");
    if (rotation.of === "secretsKey") {
      await onAll("owe_restart_for", { ROTATION: SECRETS_KEY });
      return this.onNode(step, "rotate_secrets_key");
    }
    const noted = { NOTED: `${rotation.generation} ${rotation.digest}`, ROTATION: SERVER_TOKEN };
    if (rotation.of === "clientCa") {
      for (const NODE of rotation.drained) await this.onAdmin("drain_node", { NODE, PEERS: [], MAY_BE_DEAD: 1 });
      return this.onNode(step, "rotate_client_ca", { ...noted, PASS: rotation.pass });
    }
    await this.onNode(step, "rotate_server_token", noted);
    await onAll("take_server_token", noted);
    await this.onNode(step, "restart_for_rotation");
  }

  awaitAnswer(step: Step): Promise<void> {
    return this.onNode(step, "await_boot");
  }

  /** After a start, the nodes that lost their server may take minutes to find it again. */
  awaitReady(step: Step): Promise<void> {
    const { ready } = this.inputs.timeouts;
    return this.onNode(step, "await_ready", { READY_TIMEOUT: this.hasStartedAny ? ready : Math.min(ready, 60) });
  }

  async update(step: Step): Promise<void> {
    const { condition, restart, reboot } = step.diagnosis!;
    const applied = appliedInPlace(step.diagnosis!);
    await this.beginEdit(step, applied);
    await this.onNode(step, "update_node", {
      APPLIED: JSON.stringify(applied),
      IS_RESTART_PENDING: Number(restart.length > 0),
      IS_READY: Number(condition === "ready"),
      HAS_DEVICES: Number(reboot.length === 0),
    });
  }

  download(step: Step): Promise<void> {
    return this.onNode(step, "download_release");
  }

  /** Before a rebuild it is taken on another server, whose disk stays. */
  takeSnapshot({ name, work }: Step): Promise<void> {
    const [occasion, goes] = work === "rebuild" ? ["before-rebuild", name] : ["before-upgrade", undefined];
    return this.onAdmin("snapshot_for_occasion", { NODE: this.adminServer(goes), OCCASION: occasion }, goes);
  }

  async patch(step: Step): Promise<Step> {
    const diagnosis = step.diagnosis!;
    if (!diagnosis.needsPatch || step.work === "repair") return step;
    const { text, digest } = this.inputs.wanted.patch!;
    const printed = await this.scripts.onNode(step.name, "patch_node", { PATCH: digest }, SHORT_WAIT_SECONDS);
    const reboot = [...diagnosis.reboot, ...(printed.includes("reboot") ? [`patch ${text}`] : [])];
    return { ...step, diagnosis: { ...diagnosis, reboot } };
  }

  async join(step: Step): Promise<void> {
    const { machine, condition } = step.diagnosis!;
    if (!machine) throw new Error(`${step.name}: its VM has not been made; run \`pulumi up\` with no --target`);
    if (!machine.isRunning) await this.control.start(machine);
    if (machine.isUnprovisioned) await this.onNode(step, "prepare", {}, this.inputs.timeouts.connect);
    await this.control.markSetUp(machine, machine.rebuild ? undefined : this.scripts.contactOf(step.name).hostKey);
    await this.applyDetails(step);
    if (condition === "evicted") await this.onNode(step, "forget_membership");
    const applied = appliedAtJoin(step.diagnosis!);
    const { reports, cluster } = this.situation.seen;
    const joining = this.onNode(step, "join_as_fixed_node", {
      APPLIED: JSON.stringify(applied),
      HAS_DEVICES: Number(applied.hardware !== ""),
      ENCRYPTS_SECRETS: Number(Object.values(reports).some((it) => typeof it === "object" && it.encryptsSecrets)),
    });
    // Beside the join, so that the new Node is cordoned before it is Ready.
    const isCordoned = cluster && machine.rebuild?.wasCordoned;
    await Promise.all([joining, isCordoned && this.onAdmin("cordon_on_arrival", { NODE: step.name }, step.name)]);
    // The next drain may send it pods with volumes.
    if (cluster?.attachments.length && this.inputs.wanted.services.datastores.length > 0)
      await this.onAdmin("await_volume_driver", { NODE: step.name });
  }

  label(steps: Step[]): Promise<void> {
    const { labels, taints, group } = steps[0]!.diagnosis!.node;
    const keys = Object.keys(labels).sort();
    const annotations = { [OUR_LABELS]: keys.join(" "), [OUR_TAINTS]: taints.join(" ") };
    const items = steps.map(({ name }) => ({
      apiVersion: "v1",
      kind: "Node",
      metadata: { name, labels, annotations },
    }));
    return this.onAdmin("label_nodes", {
      NODE: group,
      NODES: steps.map(({ name }) => name),
      LABELS: keys,
      TAINTS: taints,
      OBJECTS: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
      CORDONED: steps.flatMap(({ name, uncordons }) => (uncordons ? name : [])),
    });
  }

  async labelTopology(steps: Step[]): Promise<void> {
    const lines = steps.map(({ name, labels }) => [name, ...Object.entries(labels!).map((pair) => pair.join("="))]);
    await this.onAdmin("locate_nodes", { NODE: "topology", PLACES: lines.map((words) => words.join(" ")) });
  }

  patchObjects({ patches }: Step): Promise<void> {
    const words = patches!.flatMap(({ target, patch }) => [target, JSON.stringify(patch)]);
    return this.onAdmin("patch_objects", { NODE: "cluster", PATCHES: words });
  }

  freeVolumes({ name, volumes }: Step): Promise<void> {
    return this.onAdmin("give_up_volumes", { NODE: name, ATTACHMENTS: volumes! });
  }

  unplug({ diagnosis, volumes }: Step): Promise<void> {
    return this.control.hosts!.unplug(diagnosis!.machine!, volumes!);
  }

  async awaitBackup({ key, name }: Step): Promise<void> {
    const machine = this.situation.seen.machines[key];
    if (machine?.name === name && !machine.isOutOfReach) await this.control.hosts?.awaitBackup(machine);
  }

  cordon(steps: Step[]): Promise<void> {
    return this.onAdmin("cordon_nodes", { NODE: "maintenance", NODES: steps.map(({ name }) => name) });
  }

  async drain({ key, name, role, work, diagnosis }: Step): Promise<void> {
    const { cluster, machines } = this.situation.seen;
    const isLive = ["roll", "patch", "retire", "rebuild", "shutDown"].includes(work);
    // Whatever its kubelet says just now, the pods of a Ready node count as serving, and their budgets hold.
    const isSure = isLive && machines[key]?.isRunning && cluster?.nodes.some((it) => it.name === name && it.isReady);
    // No pod can leave a node that is down. One that is NotReady for no known reason may well be running its pods.
    const mayRunPods =
      isLive || (diagnosis?.condition === "notReady" && diagnosis.kubeNode && !diagnosis.report!.owesRestart);
    if (!cluster || !mayRunPods) return;
    // The plan has just counted etcd's majority for a server that is shut down.
    const peers = role === "server" && isLive && work !== "shutDown" ? this.peersOf(name) : [];
    await this.onAdmin("drain_node", { NODE: name, PEERS: peers, MAY_BE_DEAD: Number(!isSure) });
  }

  async uncordon({ name, work }: Step): Promise<void> {
    const goes = work === "rebuild" ? name : undefined;
    if (this.situation.seen.cluster) await this.onAdmin("uncordon_node", { NODE: name }, goes);
  }

  async migrate({ name, target, diagnosis }: Step): Promise<void> {
    const machine = diagnosis!.machine!;
    await this.scripts.announce(name, `migrating to ${target}`);
    await this.control.hosts!.migrate(machine, target!, machine.home ?? machine.host!);
  }

  async shutDown({ name, diagnosis }: Step): Promise<void> {
    await this.scripts.announce(name, "shutting down");
    await this.control.shutDown(diagnosis!.machine!);
  }

  async restart(step: Step): Promise<void> {
    const { node, machine, report, reboot, restart } = step.diagnosis!;
    if (step.role === "server") this.hasStartedAny = true;
    await this.beginEdit(step, node.applied);
    if (reboot.length > 0) {
      await this.scripts.announce(step.name, "rebooting");
      await this.control.reboot(machine!, node.shape).catch(({ message }: Error) => {
        throw new Error(`${step.name}: failed while rebooting it (${reboot.join(", ")}): ${message}`);
      });
    }
    const variables = {
      APPLIED: JSON.stringify(node.applied),
      IS_RESTART_PENDING: Number(restart.length > 0),
      ENDED_BOOT: reboot.length > 0 ? report!.bootId : "",
    };
    await this.onNode(step, "roll_node", variables, this.inputs.timeouts.connect);
  }

  async checkLosses(step: Step): Promise<void> {
    const { inputs, scripts, situation } = this;
    const { key, name, diagnosis } = step;
    if (situation.seen.machines[key]?.isUnprovisioned !== false) return;
    const now = inputs.wanted.hasServers
      ? { cluster: await observeCluster(inputs, scripts, this.adminServer(name), false) }
      : { localData: await observeLocalData(inputs, scripts, [name]) };
    const fresh = { ...situation, seen: { ...situation.seen, ...now } };
    const { losses, refusal } = diagnosis ? judgeRebuild(diagnosis, fresh) : judgeDeparture(step, fresh);
    // A volume may also go with its pod, and then the entry for the longer list still stands.
    const hasGrown = losses.some(({ kind, id }) => !step.losses!.some((it) => it.kind === kind && it.id === id));
    if (refusal && hasGrown) throw new Error(refusal);
  }

  async deregister({ key, name, role, work, diagnosis }: Step): Promise<void> {
    if (!this.situation.seen.cluster) return;
    const variables = { NODE: name, ROLE: role };
    const machine = (await this.control.observe(this.inputs.claims.filter((claim) => claim.key === key)))[key];
    const holdsVolumes = machine?.name === name && machine.isRunning && (machine.volumes ?? []).length > 0;
    if (holdsVolumes) {
      // Of two members, etcd needs both in order to let one go.
      await this.onAdmin("leave_etcd", variables, name);
      await this.scripts.announce(name, "stopping the VM, which still has volumes");
      await this.control.hosts!.stop(machine);
      await this.control.hosts!.unplug(machine, machine.volumes!);
    }
    await this.onAdmin("deregister", variables, name);
    const joinsAgain = work === "removeDeadNode" && diagnosis !== undefined;
    if (holdsVolumes && joinsAgain) {
      await this.control.start(machine);
      await this.scripts.onNode(name, "await_boot", {}, this.inputs.timeouts.connect);
    }
  }

  async installCharts({ name }: Step): Promise<void> {
    for (const script of this.inputs.bootstrapCharts) await this.scripts.run(name, script, SHORT_WAIT_SECONDS);
  }

  async deleteMachine({ key, name }: Step): Promise<void> {
    const machine = this.situation.seen.machines[key];
    const remove = async (): Promise<void> => {
      if (machine?.name !== name || machine.isOutOfReach) return;
      await this.scripts.announce(name, "deleting the VM");
      await this.control.remove(machine);
    };
    if (!isLeftToPulumi(machine)) await remove();
    thisRun(this.inputs.clusterId).released.set(key, isLeftToPulumi(machine) ? remove : () => Promise.resolve());
  }

  async reimage(step: Step): Promise<void> {
    const { name, role } = step;
    const { cluster } = this.situation.seen;
    if (role === "server") this.hasStartedAny = true;
    // Should the old system come back, it does so with the new hardware.
    const { applied } = step.diagnosis!.report ?? {};
    if (applied) await this.onNode(step, "record_applied", { APPLIED: JSON.stringify({ ...applied, hardware: "" }) });
    await this.reimaging.swapDisks(step.diagnosis!, async () => {
      const attachments = cluster?.attachments.flatMap((it) => (it.node === name ? it.name : [])) ?? [];
      if (cluster) await this.onAdmin("give_up_volumes", { NODE: name, ATTACHMENTS: attachments }, name);
    });
  }

  async awaitNewSystem(step: Step): Promise<Step> {
    const machine = await this.reimaging.awaitNewSystem(step.diagnosis!);
    return { ...step, diagnosis: { ...step.diagnosis!, machine, condition: "new" } };
  }

  async restoreDisks(step: Step): Promise<void> {
    this.hasStartedAny = true;
    // The new system may have got as far as etcd.
    if (step.diagnosis!.machine!.rebuild!.contact) await this.deregister(step);
    await this.reimaging.takeBack(step.diagnosis!);
  }

  endRebuild(step: Step): Promise<void> {
    return this.reimaging.end(step.diagnosis!);
  }

  /** The add-ons' own steps delete what `manifests` has dropped. This puts that in an order which can end. */
  async orderDeletions(): Promise<void> {
    if (this.situation.seen.cluster?.dropped.some(({ kind }) => kind.startsWith("PersistentVolume")))
      await this.onAdmin("prune_storage_last", { NODE: "manifests" });
  }

  /** Another than `goes`, the node that is about to leave. */
  private adminServer(goes?: string): string {
    const { cluster, reports } = this.situation.seen;
    if (!cluster) throw new Error("no server answers, so the cluster cannot be asked or changed");
    if (cluster.adminServer !== goes) return cluster.adminServer;
    const other = Object.entries(reports).find(
      ([name, it]) => name !== goes && typeof it === "object" && it.isApiReady,
    );
    return other?.[0] ?? goes;
  }

  /** The addresses of the other servers that stay, and that have joined. */
  private peersOf(name: string): string[] {
    const { etcdMembers } = this.situation.seen.cluster!;
    return this.inputs.wanted.nodes.flatMap((node) =>
      node.role === "server" && node.name !== name && etcdMembers.includes(node.name)
        ? this.scripts.contactOf(node.name).address
        : [],
    );
  }

  private async beginEdit(step: Step, after: Applied): Promise<void> {
    const diagnosis = step.diagnosis!;
    const machine = diagnosis.machine!;
    // No edit waits or fails for a host key that the notes lack.
    if (machine.isUnprovisioned || (!machine.hostKey && !machine.lock && !machine.rebuild)) {
      const noting = this.control.markSetUp(machine, this.scripts.contactOf(step.name).hostKey);
      await (machine.isUnprovisioned ? noting : noting.catch(() => {}));
    }
    await this.onNode(step, "record_applied", { APPLIED: JSON.stringify(appliedMeanwhile(diagnosis, after)) });
    await this.applyDetails(step);
  }

  private async applyDetails({ diagnosis }: Step): Promise<void> {
    const { node, machine, report } = diagnosis!;
    const { details } = node.applied;
    const before = report?.applied?.details;
    // With no record of an edit, notes that were written by hand stay.
    const isEdited = before
      ? Object.keys(details).some((it) => before[it] !== details[it])
      : node.shape.details.description;
    if (isEdited) await this.control.applyDetails(machine!, node.shape);
  }

  private async onNode({ name }: Step, step: string, variables: Variables = {}, patience?: number): Promise<void> {
    await this.scripts.onNode(
      name,
      step,
      { ...variables, KEEPS_DEPARTING: Number(this.situation.wanted !== this.inputs.wanted) },
      patience ?? Math.min(SHORT_WAIT_SECONDS, this.inputs.timeouts.connect),
    );
  }

  private async onAdmin(step: string, variables: Variables, goes?: string): Promise<void> {
    await this.scripts.onAdmin(this.adminServer(goes), step, variables, SHORT_WAIT_SECONDS);
  }
}
