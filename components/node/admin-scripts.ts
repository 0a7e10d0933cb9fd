import { dump, load } from "js-yaml";
import type { Variables } from "../shell/script";
import { fixedNodes, planMachines, type PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import { distributionOf } from "../distribution";
import { disruptionOf, peersOf, revisionOf, type Wanted } from "./node-scripts";
import { stepScript } from "../shell/step";

/** A steward is the server on which the cluster's side of a node's business is done. */
function stewardScript(step: string, libraries: string[], settings: Settings, variables: Variables): string {
  return stepScript(step, [distributionOf(settings).scripts.admin, ...libraries], settings, variables);
}

function about(settings: Settings, machine: PlannedMachine): Variables {
  return { NODE: machine.name, ROLE: machine.role, DRAIN_TIMEOUT: settings.timeouts.drain };
}

export function drainScript(wanted: Wanted): string {
  const { settings, machine } = wanted;
  return stewardScript("drain_for_edit", ["node/drain"], settings, {
    ...about(settings, machine),
    PEERS: peersOf(settings, machine),
    DISRUPTION: disruptionOf(wanted),
    REVISION: revisionOf(wanted),
  });
}

export function resumeScript(wanted: Wanted, turn: string): string {
  const variables = { NODE: wanted.machine.name, DISRUPTION: disruptionOf(wanted), TURN: turn };
  return stewardScript("resume", ["node/drain"], wanted.settings, variables);
}

export function leaveScript(settings: Settings, machine: PlannedMachine): string {
  return stewardScript("leave", ["node/drain"], settings, about(settings, machine));
}

export function upgradeScript(settings: Settings, steward: PlannedMachine): string {
  return stewardScript("open_upgrade", ["node/drain", "node/upgrade"], settings, {
    NODE: steward.name,
    PEERS: peersOf(settings, steward),
    VERSION: distributionOf(settings).release(settings),
  });
}

/** `turn` stands for the machines behind the names, so that a rebuilt one is labelled again. */
export function settleScript(group: Wanted[], turn: string): string {
  const { settings, machine } = group[0]!;
  const objects = [...group.map(nodeObject), ...(machine.role === "server" ? [roster(settings)] : [])];
  return stewardScript("settle", ["node/settle"], settings, {
    NODE: machine.path,
    NODES: group.map((member) => member.machine.name),
    LABELS: Object.keys(machine.settings.labels),
    TAINTS: machine.settings.taints,
    OBJECTS: JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }),
    VERSION: distributionOf(settings).release(settings),
    TURN: turn,
  });
}

function nodeObject(wanted: Wanted): object {
  const { labels, taints } = wanted.machine.settings;
  const annotations = {
    "kubestead.io/disruption": disruptionOf(wanted),
    "kubestead.io/labels": Object.keys(labels).join(" "),
    "kubestead.io/taints": taints.join(" "),
  };
  return { apiVersion: "v1", kind: "Node", metadata: { name: wanted.machine.name, labels, annotations } };
}

/** Tells a node's `leave`, which runs from old state, what the stack wants now. */
function roster(settings: Settings): object {
  const names = fixedNodes(planMachines(settings)).map(({ name }) => name);
  return {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { namespace: "kube-system", name: "kubestead" },
    data: { nodes: names.join(" "), discardVolumesOn: settings.discardVolumesOn.join(" ") },
  };
}

export function kubeconfigScript(settings: Settings, steward: PlannedMachine, turn: string): string {
  return stewardScript("print_kubeconfig", ["node/settle"], settings, { NODE: steward.name, TURN: turn });
}

interface Kubeconfig {
  clusters?: { cluster: object }[];
  users?: { user: object }[];
}

/** A server's own kubeconfig points at itself, under names that would clash in a merged file. */
export function kubeconfigFromOutside(onServer: string, name: string, server: string): string {
  const { clusters, users } = (load(onServer) ?? {}) as Kubeconfig;
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { ...clusters?.[0]?.cluster, server } }],
    users: [{ name, user: { ...users?.[0]?.user } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
  return dump(kubeconfig, { lineWidth: -1 });
}
