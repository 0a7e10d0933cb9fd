import { hasUnknowns, type Provider } from "../../../pulumi/provider-values";
import { type Access, readResources, readVms } from "../api/client";
import { familyIn } from "../api/clones";
import { grant, readGrants, type VmGrant } from "../api/grants";
import { ownershipIn } from "../api/ownership";
import { noDriftIfRevoked } from "./current-access";

interface VmScope {
  access: Access;
  clusterId: string;
  user: string;
  role: string;
  /** Of the machines in the settings that it is to reach. The template's clones are found. */
  vmIds: number[];
  /** Then also each node that has left the settings. The CSI plugin takes a VM that it cannot see for one that is gone. */
  reachesNodes: boolean;
  /**
   * It has its role on all of /vms, and is shut out of each other VM instead. Proxmox drops the grants on an id with
   * its VM, so a grant on the ids that the autoscaler's clones take would last for one clone.
   */
  isOpen: boolean;
}

async function differences({
  access,
  clusterId,
  user,
  role,
  vmIds,
  reachesNodes,
  isOpen,
}: VmScope): Promise<[missing: VmGrant[], surplus: VmGrant[]]> {
  // Listed first: a clone that is made meanwhile must not pass for someone else's.
  const { vms: all, isUp } = await readResources(access);
  const [read, grants] = await Promise.all([readVms(access), readGrants(access)]);
  const nodes = read.filter(({ vmid, config }) => {
    const ownership = ownershipIn(config.description);
    return reachesNodes && ownership?.clusterId === clusterId && ownership.vmId === vmid;
  });
  const ours = new Set([...vmIds, ...[...nodes, ...familyIn(read, clusterId)].map(({ vmid }) => vmid)]);
  const beingCloned = read.flatMap(({ vmid, config }) => (config.lock === "clone" ? vmid : []));
  const present = grants.filter((it) => it.user === user);
  const wanted = isOpen
    ? all.filter(({ vmid }) => !ours.has(vmid)).map(({ vmid }) => ({ vmId: vmid, user, role: "NoAccess" }))
    : [...ours].map((vmId) => ({ vmId, user, role }));
  // Neither a clone that is still being made, nor a VM on a host that is down, shows whose it is.
  const isUndecided = ({ vmId }: VmGrant): boolean =>
    !ours.has(vmId) && all.some(({ vmid, node }) => vmid === vmId && (!isUp(node) || beingCloned.includes(vmid)));
  const lacks = (list: VmGrant[], it: VmGrant): boolean =>
    !isUndecided(it) && !list.some((other) => other.vmId === it.vmId && other.role === it.role);
  return [wanted.filter((it) => lacks(present, it)), present.filter((it) => lacks(wanted, it))];
}

async function apply(inputs: VmScope): Promise<VmScope> {
  const [missing, surplus] = await differences(inputs);
  for (const entry of missing) await grant(inputs.access, entry);
  for (const entry of surplus) await grant(inputs.access, entry, { isRevoked: true });
  return inputs;
}

/** Keeps an add-on's login to this cluster's VMs. Its grants go with its user. */
export const vmScope: Provider<VmScope> = {
  kind: "VmScope",
  diff: async (_id, _olds, news) => ({
    changes: hasUnknowns(news) || (await differences(news).then((lists) => lists.flat().length > 0, noDriftIfRevoked)),
  }),
  create: async (inputs) => ({ id: "scope", outs: await apply(inputs) }),
  update: async (_id, _olds, inputs) => ({ outs: await apply(inputs) }),
};
