import { controlOf } from "../hypervisor/access";
import type { Control, ObservedMachine } from "../hypervisor/control";
import { inTurn } from "../pulumi/in-turn";
import { isUnknown, type Provider } from "../pulumi/provider-values";
import type { NodeAccess } from "../rollout/inputs";
import { Scripts } from "../rollout/scripts";

export interface PreparationInputs extends NodeAccess {
  /** Of each machine, in the order of `claims`. */
  identities: string[];
}

export const STILL_IN_STATE =
  "its VM is gone, and Pulumi's state has yet to learn that; run `pulumi up --refresh` once";

async function prepare(machine: ObservedMachine, control: Control, scripts: Scripts, patience: number): Promise<void> {
  if (!machine.isRunning) await control.start(machine);
  await scripts.onNode(machine.name, "prepare", {}, patience);
  await control.markSetUp(machine);
}

async function act(inputs: PreparationInputs): Promise<Pick<PreparationInputs, "identities">> {
  const { claims, identities, timeouts } = inputs;
  const control = controlOf(inputs.access, inputs.clusterId);
  const machines = await control.observe(claims);
  const missing = claims.find(({ key }) => !machines[key]);
  if (missing) throw new Error(`${missing.name}: ${STILL_IN_STATE}`);

  const blank = Object.values(machines).filter(({ isUnprovisioned }) => isUnprovisioned);
  const scripts = new Scripts(inputs);
  const work = inTurn(blank, blank.length, (machine) => prepare(machine, control, scripts, timeouts.connect));
  await work.finally(() => scripts.close());
  return { identities };
}

/** Waits for a group's new machines to boot, and does all that they can do before there is a cluster to join. */
export const preparation: Provider<PreparationInputs, Pick<PreparationInputs, "identities">> = {
  kind: "Preparation",
  diff: (_id, olds, { identities }) =>
    Promise.resolve({ changes: isUnknown(identities) || identities.some((it) => !olds.identities.includes(it)) }),
  create: async (inputs) => ({ id: "preparation", outs: await act(inputs) }),
  update: async (_id, _olds, inputs) => ({ outs: await act(inputs) }),
};
