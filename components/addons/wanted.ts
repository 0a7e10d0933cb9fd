import type { Settings } from "../settings/schema";
import { userManifests } from "./manifest-files";
import { referenceTo } from "./manifests";
import type { AddonName } from "./scripts";

export function wantedAddons({ autoscaler, flux, manifests }: Settings): AddonName[] {
  const wanted = { autoscaler, flux, manifests: manifests.length > 0 };
  return (Object.keys(wanted) as AddonName[]).filter((name) => wanted[name]);
}

/** The objects of `manifests`, as the cluster's inventory lists them. */
export function wantedReferences(settings: Settings): string[] {
  return userManifests(settings).documents.flatMap(({ objects }) => objects.map(referenceTo));
}
