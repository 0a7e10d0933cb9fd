// One process runs all dynamic providers, each from its own copy of the code. What they find out in a run, they share here.
// None of it is stored, so no consent outlives its run, and a run that skips a provider leaves the others knowing nothing.
import type { Shape } from "../hypervisor/control";

/** What is known of a rebuilt machine only once it has been made. */
export interface Successor {
  key: string;
  address: string;
  hostKey: string;
  shape: Shape;
}

export interface ThisRun {
  /** The identity of each machine that exists, by key. Absent unless the ledger has looked. */
  present?: Record<string, string>;
  /** The keys of the lost servers that may be made anew. */
  replaceable?: string[];
  /** The keys of the machines that the plan rebuilds. */
  rebuilds?: string[];
  /** Goes on with a rollout that has deleted a machine, once its successor is there. */
  resume?(successor: Successor): Promise<void>;
  /** By key, for each node that has left the cluster: what is still to do about its machine. */
  released: Map<string, () => Promise<void>>;
  /** The resources that the program has declared. */
  declared: Set<string>;
  warned: Set<string>;
}

export function thisRun(clusterId: string): ThisRun {
  const runs = ((globalThis as { kubesteadRuns?: Record<string, ThisRun> }).kubesteadRuns ??= {});
  return (runs[clusterId] ??= { released: new Map(), declared: new Set(), warned: new Set() });
}
