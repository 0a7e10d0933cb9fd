// Proxmox imports a disk only from a VM on the same host, even on shared storage. So a template elsewhere is copied first.
import { type Access, callApi, type ListedVm, readConfig, readResources, readVms, runTask, vmPath } from "./client";
import { diskSlotsOf } from "./drives";
import { ownershipIn, ownershipTag } from "./ownership";
import { removeVm } from "./power";

/** No pool's name has an underscore, so no node has this key. */
const KEY = "template_copy";

/** `work` gets the template itself, or a copy that is on `host` for as long as it takes. */
export async function withTemplateOn(
  access: Access,
  clusterId: string,
  { template, host, datastore }: { template: ListedVm; host: string; datastore: string },
  work: (vm: ListedVm) => Promise<void>,
): Promise<void> {
  if (template.node === host) return work(template);
  const [config, { storages }] = await Promise.all([readConfig(access, template), readResources(access)]);
  const isShared = diskSlotsOf(config).every((slot) =>
    storages.some(({ storage, shared }) => shared && config[slot]!.startsWith(`${storage}:`)),
  );
  await removeTemplateCopies(access, clusterId);
  const vmid = Number(await callApi<string>(access, "GET", "/cluster/nextid"));
  const description = `A passing copy for a rebuild. ${ownershipTag(clusterId, { key: KEY, vmId: vmid })}`;
  const clone = {
    newid: vmid,
    name: `copy-of-${template.vmid}`,
    description,
    full: 1,
    ...(isShared && { target: host }),
  };
  try {
    await runTask(access, "POST", `${vmPath(template)}/clone`, clone, 60);
    if (!isShared)
      await runTask(
        access,
        "POST",
        `${vmPath({ ...template, vmid })}/migrate`,
        { target: host, targetstorage: datastore },
        60,
      );
    await work({ type: "qemu", node: host, vmid });
  } finally {
    await removeTemplateCopies(access, clusterId);
  }
}

/** Also those that a killed run has left. */
export async function removeTemplateCopies(access: Access, clusterId: string): Promise<void> {
  for (const vm of await readVms(access)) {
    const ownership = ownershipIn(vm.config.description);
    if (ownership?.clusterId === clusterId && ownership.key === KEY && ownership.vmId === vm.vmid)
      await removeVm(access, vm);
  }
}
