import {
  type Access,
  inBatches,
  isIdTaken,
  listDisks,
  type ListedVm,
  readConfig,
  readResources,
  readVms,
  runTask,
  type VmConfig,
  vmPath,
} from "./client";

/** An id that the stack wants, and the machine that wants it. */
export interface Claim {
  key: string;
  path: string;
  vmId: number;
  name?: string;
  /** Of a node with a static address: that, its bridge and its VLAN. */
  place?: string;
}

const STATE_IS_LOST =
  "If that cluster is this stack's, the state is lost: bring it back with `pulumi stack import`, or log in to the " +
  "backend that has it. With no copy of it, delete that cluster's VMs and set restoreFrom";

/** Goes in a VM's notes, which are written with the VM itself. A clone copies them, so the tag holds the id too. */
export function ownershipTag(clusterId: string, { key, vmId }: Pick<Claim, "key" | "vmId">): string {
  return `kubestead:${clusterId}:${key}:${vmId}`;
}

export interface Ownership {
  clusterId: string;
  key: string;
  vmId: number;
}

/** The last one counts: the user's own description comes before ours, and may hold anything. */
export function ownershipIn(notes = ""): Ownership | undefined {
  const [, clusterId, key, vmId] = [...notes.matchAll(/kubestead:(\w+):([\w-]+):(\d+)/g)].at(-1) ?? [];
  return clusterId && key ? { clusterId, key, vmId: Number(vmId) } : undefined;
}

export function ownershipLineIn(notes: string): string {
  return notes
    .split("\n")
    .findLast((line) => ownershipIn(line))!
    .trim();
}

export async function editNotes(access: Access, vm: ListedVm, edit: (ourLine: string) => string): Promise<void> {
  const { description = "" } = await readConfig(access, vm);
  const line = ownershipLineIn(description);
  await runTask(access, "PUT", `${vmPath(vm)}/config`, { description: description.replace(line, edit(line)) });
}

/** In the form that the provider reads back, or it would update a template at every run. */
export function notesWith(description = "", ownershipLine: string): string {
  const text = description.replace(/\r+\n?/g, "\n").trim();
  return text ? `${text}\n\n${ownershipLine}` : ownershipLine;
}

/** A template's key ends in its id. A node's ends in its ordinal, after a pool's name that may be any word. */
export function isOfTemplate(ownership: Ownership): boolean {
  return ownership.key === `template-${ownership.vmId}` || isRetired(ownership);
}

export function isRetired({ key, vmId }: Ownership): boolean {
  return key === `retired-${vmId}`;
}

/** What holds a claimed id. `fix` says why the stack may not have it. */
export interface Holder {
  claim: Claim;
  /** Set when the VM is the claim's own. */
  own?: { host: string; config: VmConfig };
  fix?: string;
  /** Its host is down, so nothing tells whose it is. */
  isOutOfReach?: boolean;
}

/** The provider would adopt whatever holds an id, and later delete it. */
export async function holdersOf(access: Access, clusterId: string, claims: Claim[]): Promise<Holder[]> {
  const resources = await readResources(access);
  const { vms, isUp } = resources;
  const isAnyFree = claims.some(({ vmId }) => !vms.some(({ vmid }) => vmid === vmId));
  const disks = isAnyFree ? await listDisks(access, resources) : [];
  return inBatches(claims, async (claim) => {
    const vm = vms.find(({ vmid }) => vmid === claim.vmId);
    if (vm && !isUp(vm.node))
      return { claim, isOutOfReach: true, fix: `a VM on ${vm.node} holds it, and that host is down; choose a free id` };
    return { claim, ...(vm ? await judge(access, clusterId, claim, vm) : await judgeUnlisted(access, claim, disks)) };
  });
}

export function placeOf(address: string, bridge: string, vlan: number | string = ""): string {
  return `${address} ${bridge} ${vlan}`;
}

/** One for each new node that would take the address of another cluster's. */
export async function twinRefusals(access: Access, clusterId: string, claims: Claim[]): Promise<string[]> {
  if (!claims.some(({ place }) => place)) return [];
  const others = await readVms(access, ({ vmid }) => !claims.some(({ vmId }) => vmId === vmid)).catch(() => []);
  return others.flatMap(({ vmid, name, node, config: { description, ipconfig0, net0 } }) => {
    const [address = "", bridge = "", vlan] = ["ip", "bridge", "tag"].map(
      (key) => new RegExp(`\\b${key}=([^,/]+)`).exec(`${ipconfig0},${net0}`)?.[1],
    );
    const [ownership, twin] = [
      ownershipIn(description),
      claims.find((it) => it.place === placeOf(address, bridge, vlan)),
    ];
    if (!twin || ownership?.vmId !== vmid || ownership.clusterId === clusterId) return [];
    const holder = `${name} on ${node} has it, a node of a cluster that this state does not know`;
    return `${twin.path}.address gives ${twin.name} ${address}: ${holder}. ${STATE_IS_LOST}`;
  });
}

async function judgeUnlisted(
  access: Access,
  { vmId }: Claim,
  disks: { volid: string; host: string }[],
): Promise<Partial<Holder>> {
  if (await isIdTaken(access, vmId)) return { fix: "a VM that this token cannot see holds it; choose a free id" };
  // A VM that is deleted while its storage is off leaves its disks, and this one's name is not free to choose.
  const drive = disks.find(({ volid }) => new RegExp(`\\bvm-${vmId}-cloudinit\\b`).test(volid));
  const remedy =
    drive && `run \`pvesm free ${drive.volid}\` on ${drive.host || "a host"}, and look there for its other disks`;
  return drive ? { fix: `a deleted VM has left its cloud-init drive, so no new one can be made; ${remedy}` } : {};
}

async function judge(access: Access, clusterId: string, claim: Claim, vm: ListedVm): Promise<Partial<Holder>> {
  const config: VmConfig | Error =
    vm.type === "qemu" ? await readConfig(access, vm).catch((error: Error) => error) : {};
  if (config instanceof Error) {
    return {
      fix: `${vm.name ?? "a VM"} on ${vm.node} holds it and cannot be read (${config.message}); is that host up?`,
    };
  }
  const holder = `${config.name ?? vm.name ?? "a VM"} on ${vm.node}`;
  const ownership = ownershipIn(config.description);
  const isNamesake = ownership?.key === claim.key && config.name === claim.name && !isOfTemplate(ownership);
  if (isNamesake && ownership.clusterId !== clusterId)
    return { fix: `${holder} holds it, a node of a cluster that this state does not know. ${STATE_IS_LOST}` };
  if (ownership?.clusterId !== clusterId || ownership.vmId !== claim.vmId) {
    return { fix: `${holder} holds it, and is not a node or template of this stack; choose a free id` };
  }
  if (ownership.key === claim.key) return { own: { host: vm.node, config } };
  if (isRetired(ownership)) return { fix: "an earlier template holds it until its clones are gone; choose a free id" };
  return { fix: `this stack's ${holder} still holds it; remove that in one \`up\`, then use the id` };
}
