import { distributionOf } from "../components/distribution";
import { variablesOf } from "../components/rollout/inputs";
import { bashProgram } from "../components/shell/script";
import { Ssh } from "../components/shell/ssh";
import { assignments, type Variables } from "../components/shell/variables";
import type { StoredCluster, StoredNode } from "./stored-cluster";

export async function withSsh<Result>(cluster: StoredCluster, work: (ssh: Ssh) => Promise<Result>): Promise<Result> {
  const ssh = new Ssh(cluster.ssh);
  return work(ssh).finally(() => ssh.close());
}

/** Runs a line of our shell functions on a node, as root, and gives what it prints. */
export function callOn(
  cluster: StoredCluster,
  node: StoredNode,
  line: string,
  variables: Variables = {},
): Promise<string> {
  const { scripts } = distributionOf({ kubernetes: cluster.summary });
  const program = bashProgram(["shell/step", scripts.node, scripts.admin, "guest/admin", "guest/inspect"], line);
  const defaults = assignments({ NODE: node.name, ROLE: node.role, SECRETS: [] });
  // These name the secrets that a log must not show.
  const own = cluster.rollout ? variablesOf(cluster.rollout, node.name) : "";
  const script = `${program}${defaults}${own}${assignments(variables)}${line} </dev/null\n`;
  return withSsh(cluster, (ssh) => ssh.run(node, script, { patienceSeconds: 0, limitSeconds: 600 }));
}
