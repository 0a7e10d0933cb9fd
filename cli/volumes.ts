// The volumes of the Proxmox CSI plugin, as the cluster and Proxmox each know them.
import { type Access, callApi, readResources } from "../components/hypervisor/proxmox/api/client";
import { FOR_NEXT_CLAIM } from "../components/plan/releases";
import type { Observation, ProxmoxDisk } from "../components/plan/situation";
import { table } from "./table";

export interface VolumeStatus {
  /** The PersistentVolume. */
  name: string;
  claim: string | null;
  /** Its claim has been deleted, and its data is kept. */
  released: boolean;
  size: string;
  /** As Proxmox names it. */
  disk: string;
  /** Null when Proxmox cannot tell. */
  diskExists: boolean | null;
  /** Null on shared storage. */
  host: string | null;
  attachedTo: string | null;
}

export async function volumesOf({ cluster, machines }: Observation, access?: Access): Promise<VolumeStatus[]> {
  const volumes = cluster?.volumes.filter(({ disk }) => disk) ?? [];
  if (volumes.length === 0) return [];
  const exists = await diskLookup(access!);
  const statuses = volumes.map(async ({ name, claim, isReleased, disk }) => {
    const volid = `${disk!.datastore}:${disk!.name}`;
    return {
      name,
      claim: claim ?? null,
      released: isReleased,
      size: disk!.size,
      disk: volid,
      diskExists: await exists(disk!, volid),
      host: disk!.host || null,
      attachedTo: Object.values(machines).find((machine) => machine.volumes?.includes(volid))?.name ?? null,
    };
  });
  return Promise.all(statuses);
}

async function diskLookup(access: Access): Promise<(disk: ProxmoxDisk, volid: string) => Promise<boolean | null>> {
  const { usable } = await readResources(access);
  const listings = new Map<string, Promise<{ volid: string }[] | null>>();
  return async ({ datastore, host }, volid) => {
    const store = usable.find(({ storage, node }) => storage === datastore && (!host || node === host));
    if (!store) return null;
    const path = `/nodes/${store.node}/storage/${datastore}/content`;
    if (!listings.has(path))
      listings.set(
        path,
        callApi<{ volid: string }[]>(access, "GET", path, { content: "images" }).catch(() => null),
      );
    return (await listings.get(path))?.some((disk) => disk.volid === volid) ?? null;
  };
}

export function volumesInWords(volumes: VolumeStatus[]): string[] {
  if (volumes.length === 0) return [];
  const rows = volumes.map(({ claim, released, size, disk, diskExists, host, attachedTo }) => [
    `${claim ?? "-"}${released ? " (released)" : ""}`,
    ...[size, host ?? "shared", attachedTo ?? "-"],
    diskExists ? disk : `${disk} (${diskExists === null ? "not seen" : "missing"})`,
  ]);
  const header = ["CLAIM", "SIZE", "HOST", "NODE", "DISK"];
  return [table([header, ...rows]), ...volumes.filter(({ released }) => released).map(waysOn)];
}

function waysOn({ name, claim }: VolumeStatus): string {
  const command = (patch: object): string => `  kubectl patch pv ${name} --patch '${JSON.stringify(patch)}'`;
  return [
    `The claim ${claim} is gone, and its data is kept. To give it to the next claim of that name:`,
    command(FOR_NEXT_CLAIM),
    "To delete the data for good:",
    command({ spec: { persistentVolumeReclaimPolicy: "Delete" } }),
  ].join("\n");
}
