import type { StoredProvider } from "../../../pulumi/dynamic-resource";
import { type Access, callApi, diskGib, listVms, runTask, type VmConfig, vmPath } from "../api";
import { isRunning, setPower } from "../power";

export interface Disk {
  interface: string;
  datastoreId: string;
  size: number;
  iothread: boolean;
}

interface Hardware {
  access: Access;
  vmId: number;
  clusterId: string;
  /** The boot disk first. */
  disks: Disk[];
  /** The machine's identity, then each setting that Proxmox holds back until the next start. */
  revision: string;
}

async function apply({ access, vmId, clusterId, disks }: Hardware, bootDiskGrew: boolean): Promise<void> {
  const vm = (await listVms(access)).find(({ vmid }) => vmid === vmId);
  if (!vm) throw new Error(`VM ${vmId} is gone; run \`pulumi up --refresh\` to rebuild it`);
  const path = vmPath(vm);
  const config = await callApi<VmConfig>(access, "GET", `${path}/config`);

  // The first-boot snippet has done its work. Without it the VM can start on any host.
  if (config.cicustom?.includes(clusterId)) await callApi(access, "PUT", `${path}/config`, { delete: "cicustom" });

  for (const { interface: slot, datastoreId, size, iothread } of disks) {
    const drive = config[slot];
    if (!drive)
      await runTask(access, "POST", `${path}/config`, {
        [slot]: `${datastoreId}:${size},discard=on,iothread=${Number(iothread)}`,
      });
    else if (diskGib(drive) < size) await runTask(access, "PUT", `${path}/resize`, { disk: slot, size: `${size}G` });
  }

  const settings = await callApi<{ pending?: unknown; delete?: number }[]>(access, "GET", `${path}/pending`);
  // The guest grows its root file system as it boots.
  const mustRestart = bootDiskGrew || settings.some((setting) => setting.pending !== undefined || setting.delete);
  if (await isRunning(access, vm)) {
    if (!mustRestart) return;
    await setPower(access, vm, "shutdown");
  }
  await setPower(access, vm, "start");
}

function summary({ disks, revision }: Hardware): string {
  return [revision, ...disks.map(({ size }) => size)].join();
}

/** A machine keeps the disk slots that it was made with, whatever the layout of today's image. */
function inOwnSlots(olds: Hardware, news: Hardware): Hardware {
  if (olds.revision.split(" ")[0] !== news.revision.split(" ")[0]) return news;
  const disks = news.disks.map((disk, index) => ({ ...disk, interface: (olds.disks[index] ?? disk).interface }));
  return { ...news, disks };
}

/** The provider only records a hardware edit. This step, taken while the node is drained, puts it into effect. */
export const hardware: StoredProvider<Hardware> = {
  file: __filename,
  diff: (_id, olds, news) =>
    Promise.resolve({ changes: !Array.isArray(news.disks) || summary(olds) !== summary(news) }),
  create: (inputs) => apply(inputs, false).then(() => ({ id: String(inputs.vmId), outs: inputs })),
  async update(_id, olds, news) {
    const outs = inOwnSlots(olds, news);
    await apply(outs, outs.disks[0]!.size > olds.disks[0]!.size);
    return { outs };
  },
};
