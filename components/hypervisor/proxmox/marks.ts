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

async function readMark(access: Access, vm: ListedVm): Promise<{ clusterId?: string; key?: string; vmId: number }> {
  const { description = "" } = vm.type === "qemu" ? await callApi<VmConfig>(access, "GET", `${vmPath(vm)}/config`) : {};
  const [, clusterId, key, vmId] = /kubestead:(\w+):([\w-]+):(\d+)/.exec(description) ?? [];
  return { clusterId, key, vmId: Number(vmId) };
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
    if (mark.clusterId !== clusterId || mark.vmId !== claim.vmId) {
      return `${holder} holds it, and is not a node or template of this stack; choose a free id`;
    }
    return mark.key === claim.key
      ? undefined
      : `this stack's ${holder} still holds it; remove that in one \`up\`, then use the id`;
  });
  return claims.flatMap((claim, index) => (verdicts[index] ? [{ ...claim, fix: verdicts[index] }] : []));
}

/** VMs that were cloned from this cluster's templates. A host that is down hides its own. */
export async function clonesOf(access: Access, clusterId: string): Promise<ListedVm[]> {
  const vms = await listVms(access);
  const marks = await inBatches(vms, (vm) => readMark(access, vm).catch(() => undefined));
  return vms.filter(({ vmid }, index) => {
    const mark = marks[index];
    return mark?.clusterId === clusterId && mark.key!.startsWith("template-") && mark.vmId !== vmid;
  });
}
