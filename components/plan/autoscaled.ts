// The autoscaler's nodes. The rollout deletes none of them, but nothing that would have them deleted comes before it.
import { lossesOfMachine, machineRefusal } from "./losses";
import type { ClusterView, Situation, WantedCluster } from "./situation";
import type { ObjectChange, PlanPart, Step } from "./steps";
import { HOSTNAME } from "./volumes";

/** The key by which their guard knows them. */
export const AUTOSCALED = "autoscaled nodes";

/** Marks a storage class whose `allowedTopologies` we have set. addons/kproximate.sh takes both away. */
export const CONFINED = "kubestead.io/confined";

const LOCAL_PATH = "rancher.io/local-path";

export function isAutoscaled(name: string, { nodePrefix }: WantedCluster): boolean {
  return new RegExp(`^${nodePrefix}-[0-9a-f-]{36}$`).test(name);
}

export function planAutoscaled(cluster: ClusterView, situation: Situation): PlanPart {
  const isRemoved = situation.wanted.templateName === undefined;
  const going = doomedClones(cluster, situation);
  const verdicts = going.map((name) => {
    const losses = lossesOfMachine({ name, going }, situation);
    return {
      name,
      losses,
      refusal: machineRefusal({ name, going }, isRemoved ? "go" : "be replaced", losses, situation),
    };
  });
  const steps = verdicts.map(({ name, losses }): Step => {
    const who = { key: name, name, role: "worker", group: "workerTemplate", atOnce: 1 } as const;
    const [action, reason] = isRemoved
      ? (["remove", "with the autoscaler"] as const)
      : (["replace", "by the autoscaler, since its template changes"] as const);
    return { ...who, work: "notice", action, reasons: [reason], losses };
  });
  return {
    steps,
    refusals: verdicts.flatMap(({ refusal }) => refusal ?? []),
    objects: confineLocalPath(cluster, situation.wanted),
  };
}

function doomedClones({ nodes, addons }: ClusterView, { wanted, seen }: Situation): string[] {
  const vms = seen.hosts.flatMap(({ guests }) => guests.flatMap(({ name }) => name ?? []));
  const { templateName } = wanted;
  // The run that starts or restores a cluster learns the name only then.
  if (templateName !== undefined && (wanted.isStarting || vms.includes(templateName))) return [];
  // A host whose statistics have stopped lists no names.
  const registered = addons.includes("autoscaler") ? nodes.map(({ name }) => name) : [];
  const isCurrent = (name: string): boolean =>
    templateName !== undefined && nodes.some((it) => it.name === name && it.labels.kpNodeTemplateName === templateName);
  return [...new Set([...vms, ...registered])].filter((name) => isAutoscaled(name, wanted) && !isCurrent(name));
}

/** kproximate removes a node whatever it holds. The scheduler keeps a new claim's pod within its class's topology. */
function confineLocalPath({ storageClasses, nodes, addons }: ClusterView, wanted: WantedCluster): ObjectChange[] {
  const lasting = [...new Set([...wanted.nodes, ...nodes].map(({ name }) => name))].filter(
    (name) => !isAutoscaled(name, wanted),
  );
  return storageClasses.flatMap(({ name, provisioner, confinedTo, hasTopologies }): ObjectChange[] => {
    const change = (reason: string, values?: string[]): ObjectChange[] => {
      const allowedTopologies = values ? [{ matchLabelExpressions: [{ key: HOSTNAME, values }] }] : null;
      const patch = { metadata: { labels: { [CONFINED]: values ? "true" : null } }, allowedTopologies };
      const patches = [{ target: `storageclass/${name}`, patch }];
      return [{ action: "update in place", object: `the storage class ${name}`, reasons: [reason], patches }];
    };
    if (wanted.templateName === undefined)
      return confinedTo && !addons.includes("autoscaler") ? change("any node may take its claims again") : [];
    const isUsersOwn = hasTopologies && !confinedTo;
    if (provisioner !== LOCAL_PATH || isUsersOwn || lasting.every((it) => confinedTo?.includes(it))) return [];
    return change("its claims are kept off autoscaled nodes", lasting);
  });
}
