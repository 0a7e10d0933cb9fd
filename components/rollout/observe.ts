// Asks the hypervisor, every node, and the cluster through whichever server answers. It changes nothing.
import { upgradeReport } from "../compat/reports";
import type { Control, ObservedMachine } from "../hypervisor/control";
import { readClusterView, readLocalData, readReport } from "../plan/read-observation";
import type { ClusterView, Observation, WantedNode } from "../plan/situation";
import { inTurn } from "../pulumi/in-turn";
import { hasUnknowns } from "../pulumi/provider-values";
import type { RolloutInputs } from "./inputs";
import type { Scripts } from "./scripts";

/** All are asked side by side, so any number of dead nodes up to this costs one wait. */
const NODES_AT_ONCE = 50;
const NODE_SECONDS = 8;
const CLUSTER_SECONDS = 300;

/** `known` stands in for a look at the machines. */
export async function observe(
  inputs: RolloutInputs,
  control: Control,
  scripts: Scripts,
  known?: Observation["machines"],
): Promise<Observation> {
  const { wanted } = inputs;
  const [machines, hosts = []] = await Promise.all([known ?? control.observe(inputs.claims), control.hosts?.observe()]);
  scripts.followAll(machines);
  const reports: Observation["reports"] = {};
  const isUp = ({ key }: WantedNode): boolean => machines[key]?.isRunning === true;
  await inTurn(wanted.nodes.filter(isUp), NODES_AT_ONCE, async (node) => {
    reports[node.name] = await observeNode(inputs, scripts, node);
  });

  const isWanted = ({ key }: { key: string }): boolean => wanted.nodes.some((node) => node.key === key);
  const countsPods = !Object.values(machines).every(isWanted);
  let cluster: ClusterView | undefined;
  // One that is about to be shut down is the last resort.
  const isAway = ({ key }: WantedNode): number => Number(wanted.awayHosts.includes(machines[key]?.host ?? ""));
  for (const { name } of wanted.nodes.toSorted((one, other) => isAway(one) - isAway(other))) {
    const report = reports[name];
    if (typeof report === "object" && report.isApiReady)
      cluster ??= await observeCluster(inputs, scripts, name, countsPods).catch(({ message }: Error) => {
        reports[name] = `it could not ask the cluster (${message})`;
        return undefined;
      });
  }

  const stays = ({ key }: ObservedMachine): boolean => wanted.nodes.some((node) => node.key === key && !node.nextBuild);
  const going = Object.values(machines).filter((machine) => machine.isRunning && !stays(machine));
  const localData = await observeLocalData(inputs, scripts, wanted.hasServers ? [] : going.map(({ name }) => name));
  const seen = { machines, reports, localData, cluster, hosts };
  for (const node of wanted.nodes) {
    const report = reports[node.name];
    if (typeof report === "object") reports[node.name] = upgradeReport(report, node, seen);
  }
  return seen;
}

export async function observeLocalData(
  { logins }: RolloutInputs,
  scripts: Scripts,
  names: string[],
): Promise<Observation["localData"]> {
  const found: Observation["localData"] = {};
  await inTurn(
    names.filter((name) => name in logins),
    NODES_AT_ONCE,
    (name) =>
      scripts.ask(name, "observe_local_data", { NODE: name }, { limitSeconds: CLUSTER_SECONDS }).then(
        (printed) => (found[name] = readLocalData(printed, name)),
        // The plan counts one that does not answer as holding anything.
        () => {},
      ),
  );
  return found;
}

async function observeNode(
  { filePaths, wanted }: RolloutInputs,
  scripts: Scripts,
  { name, role }: WantedNode,
): Promise<Observation["reports"][string]> {
  const { address, hostKey } = scripts.contactOf(name);
  if (hasUnknowns([address, hostKey]) || !address || !hostKey) return "its address or host key is not known yet";
  const variables = {
    NODE: name,
    ROLE: role,
    FILE_PATHS: filePaths[role]!,
    ASKS_FOR_ITS_NODE: Number(!wanted.hasServers),
  };
  return scripts
    .ask(name, "observe_node", variables, { limitSeconds: NODE_SECONDS })
    .then(readReport, ({ message }: Error) => message);
}

export async function observeCluster(
  { wanted: { references } }: RolloutInputs,
  scripts: Scripts,
  server: string,
  countsPods: boolean,
): Promise<ClusterView> {
  const variables = { REFERENCES: references, COUNTS_PODS: Number(countsPods) };
  return readClusterView(
    await scripts.ask(server, "observe_cluster", variables, { limitSeconds: CLUSTER_SECONDS }),
    server,
    references,
  );
}
