import { diagnose, type Diagnosis } from "../components/plan/diagnosis";
import { NO_PROGRESS, type Situation } from "../components/plan/situation";
import { type RolloutState, withOperations } from "../components/providers/rollout";

/** The look that a plan is made from, with the settings of the last `up` that reached the rollout's end. */
export async function observeNodes(rollout: RolloutState): Promise<{ situation: Situation; nodes: Diagnosis[] }> {
  const situation = await withOperations(rollout, (operations) => operations.observe(NO_PROGRESS));
  return { situation, nodes: situation.wanted.nodes.map((node) => diagnose(node, situation)) };
}
