// The disks of the CSI plugin, across all VMs and storages.
import type { ObservedVolumes } from "../../control";
import { type Access, callApi, inBatches, readResources, readVms } from "./client";
import { driveSlotsOf, isCsiVolume, volumeIn } from "./drives";
import { ownershipIn } from "./ownership";

export async function observeVolumes(access: Access, clusterId: string): Promise<ObservedVolumes> {
  const [vms, { hosts, isUp, storages }] = await Promise.all([readVms(access), readResources(access)]);
  const holders = vms.map(({ vmid: vmId, node: host, name = `VM ${vmId}`, config }) => {
    const drives = driveSlotsOf(config).map((slot) => config[slot]!);
    const isOurs = ownershipIn(config.description)?.clusterId === clusterId;
    return { name, vmId, host, isOurs, volumes: drives.filter(isCsiVolume).map(volumeIn) };
  });

  const unseen = hosts.filter((host) => !isUp(host)).map((host) => `${host}/*`);
  const stores = storages.filter(({ node, content = "images" }) => isUp(node) && content.includes("images"));
  const listed = await inBatches(stores, ({ node, storage, shared }) =>
    callApi<{ volid: string }[]>(access, "GET", `/nodes/${node}/storage/${storage}/content`, {
      content: "images",
    }).catch(() => (unseen.push(`${shared ? "" : node}/${storage}`), [])),
  );
  const disks = listed.flatMap((list) => list.map(({ volid }) => volid).filter(isCsiVolume));
  return { holders: holders.filter(({ volumes }) => volumes.length > 0), disks, unseen };
}
