import type { ClusterView, KubeNode, Requirement, Volume } from "./situation";

export const HOSTNAME = "kubernetes.io/hostname";

/**
 * The volumes, bound or not, whose data is on this node: it can reach them, and no node that stays can.
 * `known` are the names of nodes that there are or were, beside those of the cluster.
 */
export function volumesHeldBy(name: string, cluster: ClusterView, departing: string[], known: string[] = []): Volume[] {
  const staying = cluster.nodes.filter((other) => !departing.includes(other.name));
  return reachedOnlyBy(name, cluster, staying, [...known, ...departing]).filter(({ disk }) => !disk);
}

/** Proxmox's volumes that no pod could use once this node has gone. A node with a further taint is no place for one. */
export function volumesStrandedBy(name: string, cluster: ClusterView, departing: string[]): Volume[] {
  const own = cluster.nodes.find((node) => node.name === name)?.taints ?? [];
  const repels = (taint: string): boolean =>
    !own.includes(taint) && !/^node\.kubernetes\.io\/|:PreferNoSchedule$/.test(taint);
  const staying = cluster.nodes.filter((other) => !departing.includes(other.name) && !other.taints.some(repels));
  const isRegistered = cluster.nodes.some((node) => node.name === name);
  return isRegistered ? reachedOnlyBy(name, cluster, staying, []).filter(({ disk }) => disk?.host) : [];
}

export function volumeInWords({ name, disk, claim }: Volume): string {
  return disk && claim ? `the volume of ${claim}` : name;
}

function reachedOnlyBy(name: string, { nodes, volumes }: ClusterView, staying: KubeNode[], known: string[]): Volume[] {
  const node = nodes.find((other) => other.name === name);
  const others = [...nodes.map((other) => other.name), ...known].filter((other) => other !== name);
  // A machine outlives its Node when a removal stops half-way, or someone deletes that. Its labels are then unknown,
  // so it may meet any requirement that does not name another node.
  const mayMeet = (requirement: Requirement): boolean =>
    requirement.key === HOSTNAME
      ? holds(requirement, { [HOSTNAME]: name })
      : requirement.operator !== "In" || !requirement.values!.every((value) => others.includes(value));
  const isOwn = (volume: Volume): boolean => (node ? reaches(node, volume) : meets(name, mayMeet, volume));
  return volumes.filter((volume) => isOwn(volume) && !staying.some((other) => reaches(other, volume)));
}

function reaches({ name, labels }: KubeNode, volume: Volume): boolean {
  return meets(name, (requirement) => holds(requirement, labels), volume);
}

/** As Kubernetes has it: any one term, all of whose requirements hold. An empty term matches nothing. */
function meets(name: string, hasLabel: (requirement: Requirement) => boolean, { terms = [] }: Volume): boolean {
  return terms.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every(hasLabel) &&
      matchFields.every((requirement) => holds(requirement, { "metadata.name": name })),
  );
}

function holds({ key, operator, values = [] }: Requirement, labels: Record<string, string>): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  const number = /^[-+]?\d+$/.test(value ?? "") ? Number(value) : NaN;
  const outcomes: Record<string, boolean> = {
    In: value !== undefined && values.includes(value),
    NotIn: value === undefined || !values.includes(value),
    Exists: value !== undefined,
    DoesNotExist: value === undefined,
    Gt: number > Number(values[0]),
    Lt: number < Number(values[0]),
  };
  return outcomes[operator] ?? false;
}
