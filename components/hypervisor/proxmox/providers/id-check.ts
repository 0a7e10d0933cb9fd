import type { StoredProvider } from "../../../pulumi/dynamic-resource";
import { failures } from "../../../pulumi/provider-values";
import type { Placement } from "../../../settings/placement";
import { type Access, hasQuorum } from "../api";
import { type Claim, type Holder, holdersOf } from "../ownership";

export const NO_QUORUM =
  "the Proxmox cluster has no quorum, so no VM or file can be made or changed; bring its hosts back, and see `pvecm status`";

interface IdCheck {
  access: Access;
  clusterId: string;
  claims: Claim[];
  placement: Placement;
  /** Stands for every setting that reaches a VM or a file. */
  shape: string;
  /**
   * The VMs of state format 1 that the provider cannot update just now. They keep that format's inputs until it can,
   * so that a stack which works goes on working.
   */
  postponed: number[];
}

/** The provider looks for a VM only on the host where it made it. */
function isEditable({ claim, own }: Holder, placement: Placement): boolean {
  return own !== undefined && own.host === placement[claim.key] && !own.config.lock;
}

async function review(olds: Partial<IdCheck>, news: IdCheck): Promise<{ inputs: IdCheck; reasons: string[] }> {
  const { access, clusterId, claims, placement } = news;
  const [holders, isQuorate] = await Promise.all([holdersOf(access, clusterId, claims), hasQuorum(access)]);
  const reasons = holders.flatMap(({ claim, fix }) => (fix ? `${claim.path}.vmId is ${claim.vmId}: ${fix}` : []));

  const idsOf = (list: Claim[] = []): number[] => list.map(({ vmId }) => vmId);
  const isEdited = olds.shape ? olds.shape !== news.shape : idsOf(olds.claims).join() !== idsOf(claims).join();
  if (isEdited && !isQuorate) reasons.push(NO_QUORUM);

  const editable = idsOf(holders.filter((it) => isQuorate && isEditable(it, placement)).map(({ claim }) => claim));
  const postponed = (olds.postponed ?? idsOf(olds.claims)).filter(
    (id) => idsOf(claims).includes(id) && !editable.includes(id),
  );
  return { inputs: { ...news, postponed }, reasons };
}

/** Guards other people's VMs at every preview and `up`, even with the preflight off. Every VM waits for it. */
export const idCheck: StoredProvider<IdCheck> = {
  file: __filename,
  async check(olds, news) {
    // In a preview, a token that another resource will make is not known yet.
    if (typeof news.access !== "object") return { inputs: { ...news, postponed: olds.postponed ?? [] } };
    const { inputs, reasons } = await review(olds, news).catch((error: Error) => ({
      inputs: news,
      reasons: [error.message],
    }));
    return { inputs, failures: failures(reasons) };
  },
  diff: (_id, olds, news) =>
    Promise.resolve({ changes: JSON.stringify(olds.postponed) !== JSON.stringify(news.postponed) }),
  create: (inputs) => Promise.resolve({ id: "ids", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
};
