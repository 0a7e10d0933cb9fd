import type { ClusterView, KubeNode, Requirement, Volume } from "./situation";

type Labelled = Pick<KubeNode, "name" | "labels">;

/** The volumes, bound or not, that this node can reach and no node that stays can. */
export function volumesHeldBy(name: string, { nodes, volumes }: ClusterView, departing: string[]): string[] {
  // A machine outlives its Node when a removal stops half-way, or someone deletes that.
  const node = nodes.find((other) => other.name === name) ?? { name, labels: { "kubernetes.io/hostname": name } };
  const staying = nodes.filter((other) => !departing.includes(other.name));
  return volumes
    .filter((volume) => volume.terms && reaches(node, volume) && !staying.some((other) => reaches(other, volume)))
    .map((volume) => volume.name);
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
