import { failures, type Provider } from "../../../pulumi/provider-values";
import type { ObservedMachine } from "../../control";
import { recentMachines } from "../../recent";
import { type Access, awaitBackup, hasQuorum, vmPath } from "../api/client";
import { type Claim, holdersOf, twinRefusals } from "../api/ownership";
import { accessOfThisRun } from "./current-access";

export const NO_QUORUM =
  "the Proxmox cluster has no quorum, so no VM or file can be made or changed; bring its hosts back, and see `pvecm status`";

interface IdCheck {
  access: Access;
  clusterId: string;
  claims: Claim[];
  /** Stands for every setting that reaches a VM or a file. */
  shape: string;
  /** The paths of the VMs that a backup holds, in a run that may edit them. `check` fills it in. */
  locked: string[];
}

async function look(
  olds: Partial<IdCheck>,
  { access, clusterId, claims, shape }: IdCheck,
  found: Record<string, ObservedMachine> = {},
): Promise<[refusals: string[], locked: string[]]> {
  const unsettled = claims.filter(
    ({ key, vmId }) => found[key]?.vmId !== vmId || found[key].lock || found[key].isOutOfReach,
  );
  const [holders, twins, isQuorate] = await Promise.all([
    holdersOf(access, clusterId, unsettled),
    twinRefusals(
      access,
      clusterId,
      unsettled.filter(({ key }) => !found[key]),
    ),
    hasQuorum(access),
  ]);
  const wasOurs = ({ key, vmId }: Claim): boolean =>
    olds.claims?.some((it) => it.key === key && it.vmId === vmId) ?? false;
  const taken = holders.flatMap(({ claim, fix, isOutOfReach }) =>
    fix && !(isOutOfReach && wasOurs(claim)) ? `${claim.path}.vmId is ${claim.vmId}: ${fix}` : [],
  );
  const idsOf = (list: Claim[] = []): string => list.map(({ vmId }) => vmId).join();
  const isEdited = olds.shape ? olds.shape !== shape : idsOf(olds.claims) !== idsOf(claims);
  const locked = holders.flatMap(({ claim, own }) =>
    isEdited && own?.config.lock === "backup" ? vmPath({ node: own.host, type: "qemu", vmid: claim.vmId }) : [],
  );
  return [[...taken, ...twins, ...(isEdited && !isQuorate ? [NO_QUORUM] : [])], locked];
}

/** Guards other people's VMs at every preview and `up`, even with the preflight off. Every VM waits for it. */
export const idCheck: Provider<IdCheck> = {
  kind: "IdCheck",
  async check(olds, inputs) {
    // In a preview, a token that another resource will make is not known yet.
    if (typeof inputs.access !== "object") return { inputs };
    accessOfThisRun.set(inputs.clusterId, inputs.access);
    const [refusals, locked = []] = await look(olds, inputs, recentMachines.get(inputs.clusterId)).catch(
      ({ message }: Error) => [[message]],
    );
    return { inputs: { ...inputs, locked }, failures: failures(refusals) };
  },
  diff: (_id, _olds, { locked = [] }) => Promise.resolve({ changes: locked.length > 0 }),
  create: () => Promise.resolve({ id: "ids" }),
  // The provider would fail on a VM that is locked. A job goes from one VM to the next.
  async update(_id, _olds, inputs) {
    for (let { locked } = inputs; locked.length > 0; [, locked] = await look({}, inputs))
      for (const vm of locked) await awaitBackup(inputs.access, vm);
    return {};
  },
};
