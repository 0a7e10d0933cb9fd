import { chartAddon } from "../plan/addons";
import type { WantedServices } from "../plan/situation";
import { inInstallOrder } from "../settings/charts";
import { OUR_RELEASES, sectionsWithReleases } from "../settings/our-releases";
import type { Settings } from "../settings/schema";
import { userManifests } from "./manifest-files";
import { referenceTo } from "./manifests";

/** As their lists in the cluster are named. */
export function wantedAddons(settings: Settings): string[] {
  const { autoscaler, flux, manifests, loadBalancer, volumes, charts, https } = settings;
  const { oidc } = settings.kubernetes;
  const wanted = { autoscaler, flux, manifests: manifests.length > 0, "load-balancer": loadBalancer, volumes, oidc };
  const ofHttps = { https, "cert-manager": sectionsWithReleases(settings).includes("https") };
  const ours = Object.entries({ ...wanted, ...ofHttps }).flatMap(([name, isWanted]) => (isWanted ? name : []));
  return [...ours, ...inInstallOrder(charts).map(chartAddon)];
}

/** What the plan needs to know of them. */
export function wantedServices(settings: Settings): WantedServices {
  const { charts, loadBalancer, volumes } = settings;
  return {
    charts: Object.entries(charts).map(([name, { namespace = name, bootstrap }]) => ({ name, namespace, bootstrap })),
    releases: [...Object.keys(charts), ...sectionsWithReleases(settings).map((section) => OUR_RELEASES[section])],
    addresses: loadBalancer?.addresses ?? [],
    datastores: volumes?.datastores ?? [],
    backsUpVolumes: volumes?.backup,
    reclaimPolicy: volumes?.reclaimPolicy,
  };
}

/** The objects of `manifests`, as the cluster's inventory lists them. */
export function wantedReferences(settings: Settings): string[] {
  return userManifests(settings).documents.flatMap(({ objects }) => objects.map(referenceTo));
}
