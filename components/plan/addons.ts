// What an edit of the add-ons does to a live cluster, and which such edits are refused.
import { covers } from "../settings/address-range";
import type { Diagnosis } from "./diagnosis";
import type { ClusterView, Situation, WantedCluster } from "./situation";
import { type Deletion, type PlanPart, type Step, stepFor } from "./steps";
import { volumeInWords } from "./volumes";

const CHART = "chart-";

/** What others rest on goes last. */
const REMOVAL_ORDER = ["manifests", "flux", CHART, "autoscaler", "load-balancer", "volumes", "oidc"];

export function chartAddon(name: string): string {
  return `${CHART}${name}`;
}

/** In the order of their removal. Of charts, the newest goes first. */
export function droppedAddons(wanted: WantedCluster, { addons }: ClusterView): string[] {
  const dropped = addons.filter((addon) => !wanted.addons.includes(addon)).reverse();
  return REMOVAL_ORDER.flatMap((prefix) => dropped.filter((addon) => addon.startsWith(prefix)));
}

export function planAddons(nodes: Diagnosis[], cluster: ClusterView, situation: Situation): PlanPart {
  const { wanted } = situation;
  const dropped = droppedAddons(wanted, cluster).filter((addon) => addon !== "manifests");
  return {
    steps: bootstrapSteps(nodes, cluster, situation),
    deletions: [...dropped.map(deletionOf), ...lostAddresses(wanted, cluster)],
    refusals: [...chartRefusals(wanted, cluster), ...datastoreRefusals(wanted, cluster), ...joinRefusals(nodes)],
    warnings: backupWarnings(wanted, cluster),
  };
}

/** For a chart that is new, and for one that may be the cure when no node is Ready. */
function bootstrapSteps(nodes: Diagnosis[], cluster: ClusterView, { wanted, progress }: Situation): Step[] {
  const isNoneReady = !cluster.nodes.some(({ isReady }) => isReady);
  const isDue = wanted.services.charts.some(
    ({ name, bootstrap }) => bootstrap && (isNoneReady || !cluster.addons.includes(chartAddon(name))),
  );
  if (!isDue || progress.tried.some((entry) => entry.endsWith(" installCharts"))) return [];
  return nodes.flatMap((it) => (it.node.name === cluster.adminServer ? stepFor(it, "installCharts") : []));
}

function deletionOf(addon: string): Deletion {
  if (addon.startsWith(CHART))
    return { object: `the chart ${addon.slice(CHART.length)}`, reasons: ["but not its volume claims"] };
  if (addon === "oidc") return { object: "the roles of kubernetes.oidc", reasons: [] };
  return { object: `the ${addon} add-on`, reasons: addon === "autoscaler" ? ["with its nodes"] : [] };
}

function lostAddresses({ services }: WantedCluster, { addresses }: ClusterView): Deletion[] {
  return Object.entries(addresses)
    .filter(([address]) => !services.addresses.some((range) => covers(range, address)))
    .map(([address, service]) => ({ object: `the address ${address}`, reasons: [`which the Service ${service} has`] }));
}

function chartRefusals({ services: { charts, releases } }: WantedCluster, cluster: ClusterView): string[] {
  const moved = charts.flatMap(({ name, namespace }) => {
    const present = Object.hasOwn(cluster.chartNamespaces, name) ? cluster.chartNamespaces[name] : namespace;
    const fix = "Helm cannot move a release; put it back, or remove the chart in one `up` and add it in the next";
    return present && present !== namespace
      ? `charts.${name}.namespace would go from ${present} to ${namespace}: ${fix}`
      : [];
  });
  const handedOver = cluster.dropped
    .filter(
      ({ kind, name, namespace }) => kind === "HelmChart" && namespace === "kube-system" && releases.includes(name),
    )
    .map(
      ({ name }) =>
        `manifests: dropping the HelmChart ${name} would uninstall the release that is to take its place; ` +
        `first run \`kubectl annotate -n kube-system helmchart ${name} kubestead.io/keep=true\``,
    );
  return [...moved, ...handedOver];
}

/** Without its grant on a storage, the plugin can no longer attach what is there. */
function datastoreRefusals({ services }: WantedCluster, { addons, volumes }: ClusterView): string[] {
  const stranded = volumes.filter(({ disk }) => disk && !services.datastores.includes(disk.datastore));
  if (!addons.includes("volumes") || stranded.length === 0) return [];
  const datastores = [...new Set(stranded.map(({ disk }) => disk!.datastore))].join(", ");
  return [
    `volumes.datastores: ${datastores} still holds ${stranded.map(volumeInWords).join(", ")}; put it back, or delete those first`,
  ];
}

/** k3s lets in no server that disagrees with the others about its own load balancer. */
function joinRefusals(nodes: Diagnosis[]): string[] {
  const joining = nodes.find(
    ({ node, condition, report }) => node.role === "server" && condition === "new" && !report?.hasJoined,
  );
  if (!joining || !nodes.some(({ restart }) => restart.includes("loadBalancer"))) return [];
  return [
    `loadBalancer: ${joining.node.name} could not join while the servers differ in this; make it an edit of its own`,
  ];
}

function backupWarnings({ services: { backsUpVolumes } }: WantedCluster, { volumes }: ClusterView): string[] {
  const missed = volumes.filter(({ disk }) => backsUpVolumes && disk?.isBackedUp === false).map(volumeInWords);
  return missed.length > 0
    ? [`volumes.backup came after these volumes, so backups still skip them: ${missed.join(", ")}`]
    : [];
}
