import { dump, load } from "js-yaml";
import { distributionOf } from "../distribution";
import { fixedNodes, planMachines, type PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import type { Variables } from "../shell/script";
import { stepScript } from "../shell/step";
import { type DesiredNode, disruptionOf, peersOf, revisionOf } from "./node-scripts";

/** These run on the admin server: the one that drains, labels and removes a node. */
function adminScript(step: string, libraries: string[], settings: Settings, variables: Variables): string {
  return stepScript(step, [distributionOf(settings).scripts.admin, ...libraries], settings, variables);
}

function about(settings: Settings, machine: PlannedMachine): Variables {
  return { NODE: machine.name, ROLE: machine.role, DRAIN_TIMEOUT: settings.timeouts.drain };
}

export function drainScript(desired: DesiredNode): string {
  const { settings, machine } = desired;
  return adminScript("drain_for_edit", ["node/drain"], settings, {
    ...about(settings, machine),
    PEERS: peersOf(settings, machine),
    DISRUPTION: disruptionOf(desired),
    REVISION: revisionOf(desired),
  });
}

export function resumeScript(desired: DesiredNode, nonce: string): string {
  const variables = { NODE: desired.machine.name, DISRUPTION: disruptionOf(desired), NONCE: nonce };
  return adminScript("resume", ["node/drain"], desired.settings, variables);
}

export function leaveScript(settings: Settings, machine: PlannedMachine): string {
  return adminScript("leave", ["node/drain"], settings, about(settings, machine));
}

export function upgradeScript(settings: Settings, adminServer: PlannedMachine): string {
  return adminScript("open_upgrade", ["node/drain", "node/upgrade"], settings, {
    NODE: adminServer.name,
    PEERS: peersOf(settings, adminServer),
    VERSION: distributionOf(settings).release(settings),
  });
}

/** `nonce` stands for the machines behind the names, so that a rebuilt one is labelled again. */
export function settleScript(group: DesiredNode[], nonce: string): string {
  const { settings, machine } = group[0]!;
  const objects = [...group.map(nodeObject), ...(machine.role === "server" ? [roster(settings)] : [])];
  return adminScript("settle", ["node/settle"], settings, {
    NODE: machine.path,
    NODES: group.map((member) => member.machine.name),
    LABELS: Object.keys(machine.settings.labels),
    TAINTS: machine.settings.taints,
    OBJECTS: JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }),
    VERSION: distributionOf(settings).release(settings),
    NONCE: nonce,
  });
}

function nodeObject(desired: DesiredNode): object {
  const { labels, taints } = desired.machine.settings;
  const annotations = {
    "kubestead.io/disruption": disruptionOf(desired),
    "kubestead.io/labels": Object.keys(labels).join(" "),
    "kubestead.io/taints": taints.join(" "),
  };
  return { apiVersion: "v1", kind: "Node", metadata: { name: desired.machine.name, labels, annotations } };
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

export function kubeconfigScript(settings: Settings, adminServer: PlannedMachine, nonce: string): string {
  return adminScript("print_kubeconfig", ["node/settle"], settings, { NODE: adminServer.name, NONCE: nonce });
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
