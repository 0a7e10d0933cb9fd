// The machines that `maintenance.rebuild` asks for anew.
import type { Diagnosis } from "./diagnosis";
import { lossesOfMachine, machineRefusal, type Verdict } from "./losses";
import { type Holds, isUpForRebuild } from "./safety";
import type { Situation } from "./situation";
import { type PlanPart, stepFor } from "./steps";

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
  const { losses, refusal } = judgeRebuild(diagnosis, situation);
  const refusals = refusal ? [refusal] : [];
  const held = holds.rebuilding(diagnosis);
  if (held) return { refusals, left: [{ name, why: `its rebuild must wait, since ${held}` }] };
  if (!isUpForRebuild(diagnosis, situation))
    return situation.progress.turn ? {} : { left: [{ name, why: "its rebuild had to wait; run `pulumi up` again" }] };
  const reasons = [
    "maintenance.rebuild",
    ...(image.made === image.wanted ? [] : ["onto the new image"]),
    ...(role === "server" ? ["after a snapshot"] : []),
  ];
  return { refusals, steps: [{ ...stepFor(diagnosis, "rebuild", "rebuild", reasons), losses }] };
}

export function judgeRebuild({ node: { name }, machine }: Diagnosis, situation: Situation): Verdict {
  // It is judged once a server answers, before which it cannot begin.
  if (situation.wanted.hasServers && !situation.seen.cluster) return { losses: [] };
  const doomed = { name, machine, going: [name] };
  const losses = lossesOfMachine(doomed, situation);
  return { losses, refusal: machineRefusal(doomed, "be rebuilt", losses, situation) };
}
