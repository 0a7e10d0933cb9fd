// Add-ons that were installed, and have since lost something. Each is applied again.
import { OUR_RELEASES } from "../settings/our-releases";
import { addonInWords, chartAddon } from "./addons";
import type { ClusterView, Release, Volume, WantedCluster } from "./situation";
import type { ObjectChange, PlanPart } from "./steps";

/** A patch for a released volume. With no uid, it is reserved for the next claim of that name. */
export const FOR_NEXT_CLAIM = { spec: { claimRef: { uid: null, resourceVersion: null } } };

export interface Ailment {
  addon: string;
  why: string;
  /** Those that it installs into, and that hold none of it any more. */
  emptied: string[];
}

export function ailmentsOf(wanted: WantedCluster, cluster: ClusterView): Ailment[] {
  const { loadBalancer, https, ...others } = OUR_RELEASES;
  const releases = [
    ...Object.entries({ "load-balancer": loadBalancer, "cert-manager": https, ...others }),
    ...wanted.services.charts.map(({ name }) => [chartAddon(name), name]),
  ];
  const isInstalled = (addon: string): boolean => wanted.addons.includes(addon) && cluster.addons.includes(addon);
  const ofReleases = releases.flatMap(([addon = "", name]) => {
    const release = cluster.releases.find((it) => it.name === name);
    const why = isInstalled(addon) && troubleOf(release, wanted);
    return why ? { addon, why, emptied: release && !release.status ? [release.namespace] : [] } : [];
  });

  const emptied = wanted.references
    .flatMap((reference) => / Namespace\/(.+)$/.exec(reference)?.[1] ?? [])
    .filter((name) => cluster.listedNamespaces.includes(name))
    .filter((name) => !cluster.namespaces.some((it) => it.name === name && !it.isTerminating));
  const why = `the namespace ${emptied.join(", ")} is gone`;
  return [...ofReleases, ...(emptied.length > 0 ? [{ addon: "manifests", why, emptied }] : [])];
}

function troubleOf(release: Release | undefined, { awayHosts }: WantedCluster): string | undefined {
  if (!release) return "its HelmChart is gone";
  if (!release.addon) return undefined;
  if (!release.status) return "its release is gone";
  if (release.status === "failed") return "Helm's last run on it has failed";
  const [gone, down] = ["gone", "down"].map((state) => release.workloads.find((it) => it.state === state)?.name);
  if (gone) return `${gone} is gone`;
  // A pod may have to wait for the host that has its volume.
  return down && awayHosts.length === 0 ? `${down} has no pod available` : undefined;
}

export function planReinstalls(wanted: WantedCluster, cluster: ClusterView): PlanPart {
  const ailments = ailmentsOf(wanted, cluster);
  const going = cluster.namespaces.filter(
    ({ name, isTerminating }) => isTerminating && ailments.some(({ emptied }) => emptied.includes(name)),
  );
  return {
    objects: ailments.map((ailment) => reinstallOf(ailment, cluster)),
    refusals: going.map(({ name }) => `the namespace ${name} is still being deleted; run again once it has gone`),
  };
}

function reinstallOf({ addon, why, emptied }: Ailment, cluster: ClusterView): ObjectChange {
  const retained = emptied.flatMap((namespace) => retainedIn(namespace, cluster));
  const hasClaims = cluster.claims.some(({ namespace }) => emptied.includes(namespace));
  const ofData =
    retained.length > 0
      ? [`it gets back the volumes of ${retained.map(({ claim }) => claim).join(", ")}`, "any other claim starts empty"]
      : ["it starts empty"];
  return {
    action: "reinstall",
    object: addonInWords(addon),
    reasons: [why, ...(emptied.length > 0 && (retained.length > 0 || !hasClaims) ? ofData : [])],
    patches: retained.flatMap(({ name, isReleased }) =>
      isReleased ? { target: `persistentvolume/${name}`, patch: FOR_NEXT_CLAIM } : [],
    ),
  };
}

/** For each claim that the namespace has lost, its newest volume. */
function retainedIn(namespace: string, { volumes, claims }: ClusterView): Volume[] {
  const present = claims.map((it) => `${it.namespace}/${it.name}`);
  const orphans = volumes
    .filter(({ claim, reclaimPolicy }) => claim?.startsWith(`${namespace}/`) && reclaimPolicy === "Retain")
    .filter(({ claim }) => !present.includes(claim!))
    .toSorted((one, other) => one.createdAt.localeCompare(other.createdAt));
  return [...new Map(orphans.map((volume) => [volume.claim, volume])).values()];
}
