// One process runs all dynamic providers. What they find out in a run, they share here.
// None of it is stored, so no consent outlives its run, and a run that skips a provider leaves the others knowing nothing.
import { sharedWithStoredCode } from "../compat/stored-code";

export interface ThisRun {
  /** The identity of each machine that exists, by key. Absent unless the ledger has looked. */
  present?: Record<string, string>;
  /** The keys of the lost servers that may be made anew. */
  replaceable?: string[];
  /** By key, for each node that has left the cluster: what is still to do about its machine. */
  released: Map<string, () => Promise<void>>;
  /** The resources that the program has declared. */
  declared: Set<string>;
  warned: Set<string>;
}

export function thisRun(clusterId: string): ThisRun {
  const runs = sharedWithStoredCode<ThisRun>("kubesteadRuns");
  return (runs[clusterId] ??= { released: new Map(), declared: new Set(), warned: new Set() });
}
