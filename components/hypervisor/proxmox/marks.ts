// Dynamic providers store this code in state. Keep it small.
import { type Access, type ApiError, callApi, inBatches, type ListedVm, listVms, type VmConfig, vmPath } from "./api";

/** An id that the stack wants, and the machine that wants it. */
export interface Claim {
  key: string;
  path: string;
  vmId: number;
}

/** Goes in a VM's notes, which are written with the VM itself. A clone copies them, so the mark holds the id too. */
export function markOf(clusterId: string, { key, vmId }: Omit<Claim, "path">): string {
  return `kubestead:${clusterId}:${key}:${vmId}`;
}

export interface Mark {
  clusterId: string;
  key: string;
  vmId: number;
}

export function markIn(notes = ""): Mark | undefined {
  const [, clusterId, key, vmId] = /kubestead:(\w+):([\w-]+):(\d+)/.exec(notes) ?? [];
  return clusterId && key ? { clusterId, key, vmId: Number(vmId) } : undefined;
}

async function readMark(access: Access, vm: ListedVm): Promise<Mark | undefined> {
  if (vm.type !== "qemu") return undefined;
  return markIn((await callApi<VmConfig>(access, "GET", `${vmPath(vm)}/config`)).description);
}

/** The provider would adopt whatever holds such an id, and later delete it. */
export async function takenIds(
  access: Access,
  clusterId: string,
  claims: Claim[],
): Promise<(Claim & { fix: string })[]> {
  const vms = await listVms(access);
  const verdicts = await inBatches(claims, async (claim): Promise<string | undefined> => {
    const vm = vms.find(({ vmid }) => vmid === claim.vmId);
    if (!vm) {
      return callApi(access, "GET", "/cluster/nextid", { vmid: claim.vmId }).then(
        () => undefined,
        (error: ApiError) =>
          error.status === 400 ? "a VM that this token cannot see holds it; choose a free id" : Promise.reject(error),
      );
    }
    const holder = `${vm.name ?? "a VM"} on ${vm.node}`;
    const mark = await readMark(access, vm).catch((error: Error) => error);
    if (mark instanceof Error) return `${holder} holds it and cannot be read (${mark.message}); is that host up?`;
    if (mark?.clusterId !== clusterId || mark.vmId !== claim.vmId) {
      return `${holder} holds it, and is not a node or template of this stack; choose a free id`;
    }
    if (mark.key.startsWith("retired-"))
      return "an earlier template holds it until its clones are gone; choose a free id";
    return mark.key === claim.key
      ? undefined
      : `this stack's ${holder} still holds it; remove that in one \`up\`, then use the id`;
  });
  return claims.flatMap((claim, index) => (verdicts[index] ? [{ ...claim, fix: verdicts[index] }] : []));
}
