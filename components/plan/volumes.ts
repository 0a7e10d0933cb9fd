import type { ClusterView, KubeNode, Requirement, Volume } from "./situation";

type Labelled = Pick<KubeNode, "name" | "labels">;

/** The volumes, bound or not, whose data is on this node: it can reach them, and no node that stays can. */
export function volumesHeldBy(name: string, cluster: ClusterView, departing: string[]): string[] {
  const staying = cluster.nodes.filter((other) => !departing.includes(other.name));
  return reachedOnlyBy(name, cluster, staying).flatMap(({ name, disk }) => (disk ? [] : name));
}

/** Proxmox's volumes that no pod could use once this node has gone. A node with a further taint is no place for one. */
export function volumesStrandedBy(name: string, cluster: ClusterView, departing: string[]): Volume[] {
  const own = cluster.nodes.find((node) => node.name === name)?.taints ?? [];
  const repels = (taint: string): boolean =>
    !own.includes(taint) && !/^node\.kubernetes\.io\/|:PreferNoSchedule$/.test(taint);
  const staying = cluster.nodes.filter((other) => !departing.includes(other.name) && !other.taints.some(repels));
  return reachedOnlyBy(name, cluster, staying).filter(({ disk }) => disk?.host);
}

export function volumeInWords({ name, disk }: Volume): string {
  return disk?.claim ? `the volume of ${disk.claim}` : name;
}

function reachedOnlyBy(name: string, { nodes, volumes }: ClusterView, staying: KubeNode[]): Volume[] {
  // A machine outlives its Node when a removal stops half-way, or someone deletes that.
  const node = nodes.find((other) => other.name === name) ?? { name, labels: { "kubernetes.io/hostname": name } };
  return volumes.filter(
    (volume) => volume.terms && reaches(node, volume) && !staying.some((other) => reaches(other, volume)),
  );
}

/** As Kubernetes has it: any one term, all of whose requirements hold. An empty term matches nothing. */
function reaches({ name, labels }: Labelled, { terms = [] }: Volume): boolean {
  return terms.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((requirement) => holds(requirement, labels)) &&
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
