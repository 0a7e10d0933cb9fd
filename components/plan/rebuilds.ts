// The machines that `maintenance.rebuild` asks for anew.
import type { Diagnosis } from "./diagnosis";
import { type Holds, isUpForRebuild } from "./safety";
import type { ClusterView, Situation } from "./situation";
import { type PlanPart, stepFor } from "./steps";
import { volumeInWords, volumesHeldBy, volumesStrandedBy } from "./volumes";
import { counted } from "./words";

/** In the order of their turns: those that are down, then the servers, then each pool. */
export function planRebuilds(nodes: Diagnosis[], holds: Holds, situation: Situation): PlanPart[] {
  const due = nodes.filter(({ isDue }) => isDue);
  const inOrder = [...due.filter((it) => holds.isDown(it)), ...due.filter((it) => !holds.isDown(it))];
  const isOlder = ({ node, machine, isDue }: Diagnosis): boolean =>
    machine?.isBlank === false && !isDue && !node.isDue && node.image.made !== node.image.wanted;
  const notes = nodes.filter(isOlder).map(({ node }) => {
    return { about: "on an older image", name: node.name, why: "maintenance.rebuild makes a node anew" };
  });
  return [{ notes }, ...inOrder.map((diagnosis) => planRebuild(diagnosis, holds, situation))];
}

function planRebuild(diagnosis: Diagnosis, holds: Holds, situation: Situation): PlanPart {
  const { name, image, role } = diagnosis.node;
  const refusals = dataRefusals(diagnosis, situation.seen.cluster, situation);
  const held = holds.rebuilding(diagnosis);
  if (held) return { refusals, left: [{ name, why: `its rebuild must wait, since ${held}` }] };
  if (!isUpForRebuild(diagnosis, situation))
    return situation.progress.turn ? {} : { left: [{ name, why: "its rebuild had to wait; run `pulumi up` again" }] };
  const reasons = [
    "maintenance.rebuild",
    ...(image.made === image.wanted ? [] : ["onto the new image"]),
    ...(role === "server" ? ["after a snapshot"] : []),
    ...(situation.wanted.hasServers ? [] : ["volumes were not checked, since no server is ours"]),
  ];
  return { refusals, steps: [stepFor(diagnosis, "rebuild", "rebuild", reasons)] };
}

export function dataRefusals(
  { node, machine }: Diagnosis,
  cluster: ClusterView | undefined,
  { wanted }: Situation,
): string[] {
  const { name } = node;
  const volumes = cluster ? volumesHeldBy(name, cluster, [name]) : [];
  const stranded = cluster && node.host !== machine!.host ? volumesStrandedBy(name, cluster, [name]) : [];
  const extraDisks = Object.keys(machine!.disks).length - 1;
  const data = [
    ...(volumes.length > 0 ? [`the local volumes ${volumes.join(", ")}`] : []),
    ...stranded.map((volume) => `the last way to ${volumeInWords(volume)} on ${machine!.host}`),
    ...(extraDisks > 0 ? [counted(extraDisks, "extra disk")] : []),
  ];
  if (data.length === 0 || wanted.discardVolumesOn.includes(name)) return [];
  return [
    `${name} cannot be rebuilt: it holds ${data.join(" and ")}; move their data, or add ${name} to discardVolumesOn`,
  ];
}
