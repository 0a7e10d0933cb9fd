import { failures, type Provider } from "../../../pulumi/provider-values";
import type { Options } from "../../control";
import { type Access, callApi, type ListedVm, readVms, type VmConfig } from "../api/client";
import { boardOf } from "../api/devices";
import { bootSlotOf, cloudInitSlotOf, diskGib, diskSlotsOf, driveSlotsOf } from "../api/drives";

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
  /** Its `machine` and `bios`. */
  board?: Options;
  hasEfiDisk?: boolean;
}

interface SourceTemplate {
  access: Access;
  template: string;
  layout: Layout;
  /** Templates of the same name on other hosts. */
  copies: Layout[];
  /** Of its setting. */
  path: string;
}

/** A name may stand for one template on each host. */
export async function findLayouts(access: Access, template: string): Promise<Layout[]> {
  const templates = (await readVms(access)).filter(({ config }) => config.template);
  const matches = templates.filter(({ name, vmid }) => name === template || String(vmid) === template);
  const listed = (matches.length > 0 ? matches : templates).map(({ name, vmid }) => `${name} (${vmid})`).join(", ");
  if (matches.length === 0) throw new Error(`there is no such template; this token sees ${listed || "none"}`);
  if (new Set(matches.map(({ node }) => node)).size < matches.length)
    throw new Error(`several templates have that name on one host; give the id of one of ${listed}`);
  return Promise.all(matches.sort((one, other) => one.vmid - other.vmid).map((vm) => layoutOf(access, vm)));
}

/** A host with no copy of its own clones the first. */
export function layoutOn(layouts: Layout[], host: string): Layout {
  return layouts.find((layout) => layout.host === host) ?? layouts[0]!;
}

async function layoutOf(
  access: Access,
  { vmid: vmId, node: host, config }: ListedVm & { config: VmConfig },
): Promise<Layout> {
  const [drives, disks, bootDisk] = [driveSlotsOf(config), diskSlotsOf(config), bootSlotOf(config)];
  const cloudInitDrive = cloudInitSlotOf(config) ?? "";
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
    board: boardOf(config),
    hasEfiDisk: config.efidisk0 !== undefined,
    ...(config.hookscript && { hookScript: config.hookscript }),
  };
}

/** Looks up `image.template`. Live nodes do not need it, so one that has since been deleted is remembered. */
export const sourceTemplate: Provider<SourceTemplate> = {
  kind: "SourceTemplate",
  async check(olds, news) {
    const remembered = { ...news, layout: olds.layout ?? news.layout, copies: olds.copies ?? [] };
    if (typeof news.access !== "object") return { inputs: remembered };
    return findLayouts(news.access, news.template).then(
      ([layout, ...copies]) => ({ inputs: { ...news, layout: layout!, copies } }),
      ({ message }: Error) =>
        olds.template === news.template
          ? { inputs: remembered }
          : { inputs: news, failures: failures([`${news.path} is ${news.template}: ${message}`]) },
    );
  },
  create: (inputs) => Promise.resolve({ id: "template", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
};
