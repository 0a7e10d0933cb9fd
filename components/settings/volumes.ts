import { createHash } from "node:crypto";
import { z } from "zod";
import { pinnedChart } from "./charts";
import { apiToken } from "./credentials";
import { flag, integer, list, normal, oneOf, refuse } from "./fields";
import { MAX_VM_ID } from "./machines";
import { datastore, endpoint } from "./proxmox";

/** Far above the ids that Proxmox hands out, and those that kubestead chooses. */
export const FIRST_OWNER_ID = 900_000_000;

export const volumes = z.strictObject({
  datastores: normal(list(datastore), (ids) => (ids.length > 0 ? ids : refuse("name at least one storage"))).describe(
    "Proxmox storages. Each gets a storage class `proxmox-<id>`, and the first is the default.",
  ),
  backup: flag.prefault(true).describe("Include the volumes that are made from now on in Proxmox's backups of VMs."),
  reclaimPolicy: oneOf("Retain", "Delete").prefault("Retain").describe("Whether a disk outlives its claim."),
  apiToken: apiToken
    .optional()
    .describe("A Proxmox token for the plugin. Default: kubestead makes a role, user and token."),
  endpoint: endpoint
    .optional()
    .describe(
      "The API as pods reach it. Default: the `proxmox.endpoint` that answers, by its address if its name is bare.",
    ),
  ownerId: integer(FIRST_OWNER_ID, MAX_VM_ID)
    .optional()
    .describe("The VM id in the volumes' names. Default: the cluster's own."),
  chart: pinnedChart("oci://ghcr.io/sergelogvinov/charts/proxmox-csi-plugin", "0.5.9"),
});

/** Proxmox frees a VM's volumes with it, so these belong to an id that no VM has. */
export function volumeOwnerOf(
  { name, volumes }: { name: string; volumes?: { ownerId?: number } },
  clusterId: string,
): number {
  const hash = createHash("sha256").update(`${name}/${clusterId}`).digest().readUInt32BE();
  return volumes?.ownerId ?? FIRST_OWNER_ID + (hash % (MAX_VM_ID - FIRST_OWNER_ID));
}
