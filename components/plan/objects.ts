// What goes from the cluster when the stack drops it, and which of that takes consent.
import { lossesOfObject, objectRefusals, takesAlong } from "./losses";
import type { ClusterView, DroppedObject, WantedCluster } from "./situation";
import type { ObjectChange, RunPlan } from "./steps";
import { counted } from "./words";

export function deletionsOf(wanted: WantedCluster, cluster: ClusterView): Pick<RunPlan, "objects" | "refusals"> {
  const objects = cluster.dropped.map((object): ObjectChange => {
    const along = object.kind === "PersistentVolumeClaim" ? [] : cluster.claims.filter((it) => takesAlong(object, it));
    const claims = `with ${counted(along.length, "volume claim")} (${along.map(({ name }) => name).join(", ")})`;
    const reasons = along.length > 0 ? [claims] : [];
    return { action: "delete", object: nameOf(object), reasons, losses: lossesOfObject(object, cluster) };
  });

  // An editor or a failed download leaves such a file, and nobody has meant to delete anything.
  const ofEmptied = (cluster.dropped.length > 0 ? wanted.emptiedManifests : []).map(
    (file) =>
      `manifests: ${file} holds no objects, so this run would delete ${cluster.dropped.map(nameOf).join(", ")}; ` +
      "put its content back, or take it off the list",
  );
  const losses = objects.flatMap((object) => object.losses!);
  return { objects, refusals: [...ofEmptied, ...objectRefusals("manifests", losses, wanted)] };
}

function nameOf({ kind, name, namespace }: DroppedObject): string {
  return `${kind} ${name}${namespace ? ` in ${namespace}` : ""}`;
}
