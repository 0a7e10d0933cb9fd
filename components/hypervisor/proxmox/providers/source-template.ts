import type { StoredProvider } from "../../../pulumi/dynamic-resource";
import { type Access, callApi, readVms } from "../api";
import { bootSlotOf, diskGib, diskSlotsOf, driveSlotsOf } from "../drives";

/** What a clone has to know of an existing template in order to keep its layout. */
export interface Layout {
  vmId: number;
  host: string;
  /** Differs when the template has been built anew under the same id. */
  edition: string;
  onSharedStorage: boolean;
  controller: string;
  bootDisk: string;
  bootDiskGib: number;
  /** Empty when it has no cloud-init drive. */
  cloudInitDrive: string;
  /** Every slot that holds a disk, the cloud-init drive or an ISO. */
  takenSlots: string[];
  hookScript?: string;
}

interface SourceTemplate {
  access: Access;
  template: string;
  layout: Layout;
}

export async function findLayout(access: Access, template: string): Promise<Layout> {
  const templates = (await readVms(access)).filter(({ config }) => config.template);
  const matches = templates.filter(({ name, vmid }) => name === template || String(vmid) === template);
  const listed = (matches.length > 0 ? matches : templates).map(({ name, vmid }) => `${name} (${vmid})`).join(", ");
  if (matches.length === 0) throw new Error(`there is no such template; this token sees ${listed || "none"}`);
  if (matches.length > 1) throw new Error(`several templates have that name; give the id of one of ${listed}`);

  const { vmid: vmId, node: host, config } = matches[0]!;
  const [drives, disks, bootDisk] = [driveSlotsOf(config), diskSlotsOf(config), bootSlotOf(config)];
  const cloudInitDrive = drives.find((slot) => config[slot]!.includes("cloudinit")) ?? "";
  if (!bootDisk) throw new Error("that template has no disk; choose one that boots");
  const stores = await callApi<{ storage: string; shared?: number }[]>(access, "GET", `/nodes/${host}/storage`);
  const isShared = (slot: string): boolean =>
    stores.some(({ storage, shared }) => shared && config[slot]!.startsWith(`${storage}:`));
  return {
    vmId,
    host,
    edition: config.smbios1 ?? "",
    onSharedStorage: disks.every(isShared),
    controller: config.scsihw ?? "lsi",
    bootDisk,
    bootDiskGib: diskGib(config[bootDisk]!),
    cloudInitDrive,
    takenSlots: drives.filter((slot) => !/^(none|cdrom),/.test(config[slot]!)),
    ...(config.hookscript && { hookScript: config.hookscript }),
  };
}

/** Looks up `image.template`. Live nodes do not need it, so one that has since been deleted is remembered. */
export const sourceTemplate: StoredProvider<SourceTemplate> = {
  file: __filename,
  async check(olds, news) {
    if (typeof news.access !== "object") return { inputs: { ...news, layout: olds.layout ?? news.layout } };
    return findLayout(news.access, news.template).then(
      (layout) => ({ inputs: { ...news, layout } }),
      (error: Error) =>
        olds.template === news.template
          ? { inputs: { ...news, layout: olds.layout } }
          : {
              inputs: news,
              failures: [{ property: "", reason: `image.template is ${news.template}: ${error.message}` }],
            },
    );
  },
  create: (inputs) => Promise.resolve({ id: "template", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
};
