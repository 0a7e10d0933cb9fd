import type { StoredProvider } from "../../../pulumi/dynamic-resource";
import { failures } from "../../../pulumi/provider-values";
import { type Access, hasQuorum } from "../api";
import { type Claim, holdersOf } from "../ownership";

export const NO_QUORUM =
  "the Proxmox cluster has no quorum, so no VM or file can be made or changed; bring its hosts back, and see `pvecm status`";

interface IdCheck {
  access: Access;
  clusterId: string;
  claims: Claim[];
  /** Stands for every setting that reaches a VM or a file. */
  shape: string;
}

async function refusals(olds: Partial<IdCheck>, { access, clusterId, claims, shape }: IdCheck): Promise<string[]> {
  const [holders, isQuorate] = await Promise.all([holdersOf(access, clusterId, claims), hasQuorum(access)]);
  const wasOurs = ({ key, vmId }: Claim): boolean =>
    olds.claims?.some((it) => it.key === key && it.vmId === vmId) ?? false;
  const taken = holders.flatMap(({ claim, fix, isOutOfReach }) =>
    fix && !(isOutOfReach && wasOurs(claim)) ? `${claim.path}.vmId is ${claim.vmId}: ${fix}` : [],
  );
  const idsOf = (list: Claim[] = []): string => list.map(({ vmId }) => vmId).join();
  const isEdited = olds.shape ? olds.shape !== shape : idsOf(olds.claims) !== idsOf(claims);
  return isEdited && !isQuorate ? [...taken, NO_QUORUM] : taken;
}

/** Guards other people's VMs at every preview and `up`, even with the preflight off. Every VM waits for it. */
export const idCheck: StoredProvider<IdCheck> = {
  file: __filename,
  async check(olds, inputs) {
    // In a preview, a token that another resource will make is not known yet.
    if (typeof inputs.access !== "object") return { inputs };
    return { inputs, failures: failures(await refusals(olds, inputs).catch(({ message }: Error) => [message])) };
  },
  diff: () => Promise.resolve({ changes: false }),
  create: () => Promise.resolve({ id: "ids" }),
};
