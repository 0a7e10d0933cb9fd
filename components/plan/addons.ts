// What an edit of the add-ons does to a live cluster, and which such edits are refused.
import { covers } from "../settings/address-range";
import type { Diagnosis } from "./diagnosis";
import { type Loss, lossesInWords, lossesOfChart, objectRefusals } from "./losses";
import type { ClusterView, Situation, WantedCluster } from "./situation";
import { type ObjectChange, type PlanPart, type Step, stepFor } from "./steps";
import { listed } from "./words";

const CHART = "chart-";

/** What others rest on goes last. */
const REMOVAL_ORDER = [
  "manifests",
  "flux",
  "https",
  CHART,
  "cert-manager",
  "autoscaler",
  "load-balancer",
  "volumes",
  "oidc",
];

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
  const deletions = dropped.map((addon) => deletionOf(addon, cluster));
  const losses = deletions.flatMap((deletion) => deletion.losses ?? []);
  return {
    steps: bootstrapSteps(nodes, cluster, situation),
    objects: [...deletions, ...lostAddresses(wanted, cluster)],
    refusals: [...objectRefusals("charts", losses, wanted), ...chartRefusals(wanted, cluster), ...joinRefusals(nodes)],
  };
}

/** For a chart that is new, and for one that may be the cure when no node is Ready. */
function bootstrapSteps(nodes: Diagnosis[], cluster: ClusterView, { wanted, progress }: Situation): Step[] {
  const isNoneReady = !cluster.nodes.some(({ isReady }) => isReady);
  const isDue = wanted.services.charts.some(
    ({ name, bootstrap }) => bootstrap && (isNoneReady || !cluster.addons.includes(chartAddon(name))),
  );
  if (!isDue || progress.tried.some(({ work }) => work === "installCharts")) return [];
  return nodes.flatMap((it) => (it.node.name === cluster.adminServer ? stepFor(it, "installCharts") : []));
}

export function addonInWords(addon: string): string {
  if (addon.startsWith(CHART)) return `the chart ${addon.slice(CHART.length)}`;
  return { oidc: "the roles of kubernetes.oidc", manifests: "the manifests" }[addon] ?? `the ${addon} add-on`;
}

function deletionOf(addon: string, cluster: ClusterView): ObjectChange {
  const object = addonInWords(addon);
  if (!addon.startsWith(CHART))
    return { action: "delete", object, reasons: addon === "autoscaler" ? ["with its nodes"] : [] };
  const chart = addon.slice(CHART.length);
  const losses = lossesOfChart(chart, cluster);
  return { action: "delete", object, reasons: [fateOfClaims(chart, losses, cluster)], losses };
}

/** A chart that takes its place under another name makes claims of its own, and starts empty. */
function fateOfClaims(chart: string, losses: Loss[], { claims, releases }: ClusterView): string {
  const namespace = releases.find(({ name }) => name === chart)?.namespace;
  const unused = claims
    .filter((claim) => claim.namespace === namespace && (claim.release ?? chart) === chart)
    .filter(({ uid }) => !losses.some(({ id }) => id === uid))
    .map((claim) => `${claim.namespace}/${claim.name}`);
  const names = unused.length > 0 ? `, which stay unused: ${listed(unused)}` : "";
  if (losses.length === 0) return `but not its volume claims${names}`;
  return `and with it ${lossesInWords(losses)}${names && `, but not its other claims${names}`}`;
}

function lostAddresses({ services }: WantedCluster, { addresses }: ClusterView): ObjectChange[] {
  return Object.entries(addresses)
    .filter(([address]) => !services.addresses.some((range) => covers(range, address)))
    .map(([address, service]) => {
      return { action: "delete", object: `the address ${address}`, reasons: [`which the Service ${service} has`] };
    });
}

function chartRefusals({ services: { charts, releases } }: WantedCluster, cluster: ClusterView): string[] {
  const moved = charts.flatMap(({ name, namespace }) => {
    const present = cluster.releases.find((it) => it.name === name)?.namespace;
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
