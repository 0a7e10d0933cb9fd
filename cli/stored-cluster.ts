// A cluster as its stack's state has it.
import { upgradeAccess } from "../components/compat/command";
import { distributionOf } from "../components/distribution";
import type { Contact } from "../components/hypervisor/vm-notes";
import type { Moves, RolloutState } from "../components/providers/rollout";
import type { Profile } from "../components/resources/profile";
import { readStack, type StackFlags, stackName } from "./pulumi";
import { unknownName, UsageError } from "./usage-error";

export interface StoredNode extends Contact {
  name: string;
  role: "server" | "worker";
}

export interface StoredCluster extends Profile {
  nodes: StoredNode[];
  /** These are absent until an `up` has got that far. */
  rollout?: RolloutState;
  kubeconfig?: string;
  oidcKubeconfig?: string;
  template?: { name: string; id: number };
}

interface Resource {
  urn: string;
  type: string;
  parent?: string;
  inputs?: unknown;
  outputs?: { profile?: Profile; target?: StoredNode; moves?: Partial<Moves> } & Pick<
    StoredCluster,
    "kubeconfig" | "oidcKubeconfig" | "template"
  >;
}

/** Undefined when no `up` of this release has run. */
export async function findCluster(stack: string, name?: string): Promise<StoredCluster | undefined> {
  const { deployment } = await readStack<{ deployment: { resources?: Resource[] } }>(stack, "stack", "export");
  const { resources = [] } = deployment;
  const roots = resources.filter(({ type, outputs }) => type.startsWith("kubestead:") && outputs?.profile);
  if (roots.length === 0) return undefined;
  const names = roots.map(({ outputs }) => outputs!.profile!.summary.name);
  if (name === undefined && roots.length > 1)
    throw new UsageError(`${stack} has several clusters; give --cluster with one of ${names.join(", ")}`);
  const root = roots[name === undefined ? 0 : names.indexOf(name)];
  if (!root) throw unknownName("cluster", name!, names);

  // State lists a parent before its children.
  const family = new Map([[root.urn, root]]);
  for (const resource of resources) if (family.has(resource.parent!)) family.set(resource.urn, resource);
  const parts = [...family.values()];
  const outputs = parts.filter(({ type }) => type.startsWith("kubestead:")).map((part) => part.outputs ?? {});
  const step = parts.find(({ type }) => type.endsWith("kubestead:Rollout"));
  // A node that the last run has rebuilt may have a newer address and host key than its target.
  const nodes = outputs.flatMap(({ target }) =>
    target ? { ...target, ...step?.outputs?.moves?.contacts?.[target.name] } : [],
  );
  const profile = root.outputs!.profile!;
  const { ssh, summary } = profile;
  const access = upgradeAccess(profile.access);
  const { scripts } = distributionOf({ kubernetes: summary });
  const rollout = step?.inputs as RolloutState | undefined;
  return {
    ...profile,
    access,
    nodes,
    rollout: rollout && { ...rollout, ssh, access, scripts, logins: withTargets(rollout.logins, nodes) },
    kubeconfig: outputs.find((it) => it.kubeconfig)?.kubeconfig,
    oidcKubeconfig: outputs.find((it) => it.oidcKubeconfig)?.oidcKubeconfig,
    template: outputs.find((it) => it.template)?.template,
  };
}

/** The targets are stored even by an `up` that fails. */
function withTargets(logins: RolloutState["logins"], nodes: StoredNode[]): RolloutState["logins"] {
  return Object.fromEntries(
    Object.entries(logins).map(([name, login]) => [name, { ...login, ...nodes.find((node) => node.name === name) }]),
  );
}

export async function readCluster(flags: StackFlags): Promise<StoredCluster> {
  const stack = await stackName(flags);
  const cluster = await findCluster(stack, flags.cluster);
  if (!cluster) throw new UsageError(`${stack} has no cluster that this release has deployed; run \`pulumi up\``);
  return cluster;
}

export function nodeNamed({ nodes }: StoredCluster, name: string): StoredNode {
  const node = nodes.find((it) => it.name === name);
  if (node) return node;
  const names = nodes.map((it) => it.name);
  // The end of a name, such as server-0, is further from it than from a shorter name.
  const ending = names.filter((it) => it.endsWith(`-${name}`));
  throw unknownName("node", name, ending.length > 0 ? ending : names);
}
