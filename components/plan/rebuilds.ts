// The machines that `maintenance.rebuild` asks for anew.
import { type Diagnosis, imageOf } from "./diagnosis";
import { lossesOfMachine, machineRefusal, type Verdict } from "./losses";
import type { Blockers } from "./safety";
import type { Situation } from "./situation";
import { type PlanPart, stepFor } from "./steps";

/** In the order of their turns: those that are down or have not joined, then the servers, then each pool. */
export function planRebuilds(nodes: Diagnosis[], blockers: Blockers, situation: Situation): PlanPart[] {
  const due = nodes.filter(({ needsRebuild }) => needsRebuild);
  const isOut = (it: Diagnosis): boolean => blockers.isDown(it) || it.condition === "new";
  const inOrder = [...due.filter(isOut), ...due.filter((it) => !isOut(it))];
  const isOlder = (it: Diagnosis): boolean =>
    it.machine?.isUnprovisioned === false &&
    !it.needsRebuild &&
    !it.machine.rebuild &&
    imageOf(it) !== it.node.image.wanted;
  const notes = nodes.filter(isOlder).map(({ node }) => {
    return { about: "on an older image", name: node.name, why: "maintenance.rebuild makes a node anew" };
  });
  const steps = nodes
    .filter(({ machine, condition }) => machine?.rebuild && condition === "ready")
    .map((it) => stepFor(it, "endRebuild", "rebuild", ["its old disks are freed"]));
  return [{ notes, steps }, ...inOrder.map((diagnosis) => planRebuild(diagnosis, blockers, situation))];
}

function planRebuild(diagnosis: Diagnosis, blockers: Blockers, situation: Situation): PlanPart {
  const { name, image, role, host } = diagnosis.node;
  const { losses, refusal } = judgeRebuild(diagnosis, situation);
  const refusals = refusal ? [refusal] : [];
  const held = blockers.rebuilding(diagnosis);
  if (held) return { refusals, left: [{ name, why: `its rebuild must wait, since ${held}` }] };
  const target = (diagnosis.machine!.host ?? host) === host ? undefined : host;
  const reasons = [
    "maintenance.rebuild",
    ...(imageOf(diagnosis) === image.wanted ? [] : ["onto the new image"]),
    ...(target ? [`on ${target}`] : []),
    ...(role === "server" ? ["after a snapshot"] : []),
  ];
  return { refusals, steps: [{ ...stepFor(diagnosis, "rebuild", "rebuild", reasons), losses, target }] };
}

export function judgeRebuild({ node: { name }, machine }: Diagnosis, situation: Situation): Verdict {
  // It is judged once a server answers, before which it cannot begin.
  if (situation.wanted.hasServers && !situation.seen.cluster) return { losses: [] };
  const doomed = { name, machine, going: [name] };
  const losses = lossesOfMachine(doomed, situation);
  return { losses, refusal: machineRefusal(doomed, "be rebuilt", losses, situation) };
}
