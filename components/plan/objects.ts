// What goes from the cluster when the stack drops it, and which of that takes consent.
import type { Claim, ClusterView, DroppedObject, WantedCluster } from "./situation";
import type { Deletion } from "./steps";
import { counted } from "./words";

export function deletionsOf(
  wanted: WantedCluster,
  cluster: ClusterView,
): { deletions: Deletion[]; refusals: string[] } {
  const consents = wanted.discardObjects.map((entry) => entry.toLowerCase());
  const isListed = ({ kind, name, namespace }: DroppedObject): boolean =>
    [`${kind}/${name}`, `${kind}/${namespace}/${name}`].some((entry) => consents.includes(entry.toLowerCase()));
  const claimsOf = (object: DroppedObject): Claim[] => cluster.claims.filter((claim) => takesAlong(object, claim));

  const claimsAtStake = cluster.claims.flatMap((claim) => {
    const causes = cluster.dropped.filter((object) => takesAlong(object, claim));
    const itself = { ...claim, kind: "PersistentVolumeClaim" };
    return claim.isBound && causes.length > 0 && ![itself, ...causes].some(isListed) ? itself : [];
  });
  const volumesAtStake = cluster.dropped.filter(
    (object) =>
      object.kind === "PersistentVolume" &&
      cluster.volumes.some(({ name, isBound }) => isBound && name === object.name) &&
      !isListed(object),
  );
  const atStake: DroppedObject[] = [...claimsAtStake, ...volumesAtStake];

  const objects = cluster.dropped.map((object): Deletion => {
    const along = object.kind === "PersistentVolumeClaim" ? [] : claimsOf(object);
    const claims = `with ${counted(along.length, "volume claim")} (${along.map(({ name }) => name).join(", ")})`;
    return { object: nameOf(object), reasons: along.length > 0 ? [claims] : [] };
  });
  const refusal =
    `manifests: this edit would delete what is bound to data: ${atStake.map(nameOf).join(", ")}; put it back, or ` +
    `add ${atStake.map(({ kind, name }) => `${kind}/${name}`).join(", ")} to discardObjects`;
  // An editor or a failed download leaves such a file, and nobody has meant to delete anything.
  const ofEmptied = (cluster.dropped.length > 0 ? wanted.emptiedManifests : []).map(
    (file) =>
      `manifests: ${file} holds no objects, so this run would delete ${cluster.dropped.map(nameOf).join(", ")}; ` +
      "put its content back, or take it off the list",
  );
  return { deletions: objects, refusals: [...ofEmptied, ...(atStake.length > 0 ? [refusal] : [])] };
}

function takesAlong({ kind, name, namespace }: DroppedObject, claim: Claim): boolean {
  if (kind === "Namespace") return claim.namespace === name;
  // A chart installs into any namespace.
  if (kind !== "HelmChart" && namespace !== undefined && namespace !== claim.namespace) return false;
  return [`PersistentVolumeClaim/${claim.name}`, ...claim.owners].includes(`${kind}/${name}`);
}

function nameOf({ kind, name, namespace }: DroppedObject): string {
  return `${kind} ${name}${namespace ? ` in ${namespace}` : ""}`;
}
