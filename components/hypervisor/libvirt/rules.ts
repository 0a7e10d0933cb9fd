import { libvirtHost, type LibvirtSettings } from "../../settings/libvirt";
import type { MachineSettings } from "../../settings/machines";
import type { Problem } from "../../settings/problems";
import { nodeGroups } from "../../settings/rules/groups";
import type { Settings } from "../../settings/schema";
import { DEFAULT_CPU } from "./xml";

const PROXMOX_ONLY = "only Proxmox has this setting; remove it";

/** What libvirt cannot do, as far as the settings alone tell. */
export function* libvirtRules(settings: Settings, libvirt: LibvirtSettings): Iterable<Problem> {
  const { image, workerTemplate, bastion } = settings;
  if (libvirt.network && libvirt.bridge)
    yield { path: "libvirt.bridge", fix: "give this or libvirt.network, not both" };
  if (libvirtHost(libvirt) !== "localhost" && !libvirt.bridge && !libvirt.network && !bastion) {
    const fix = "only the host itself reaches its default network; set libvirt.bridge, or make the host the bastion";
    yield { path: "libvirt.uri", value: libvirt.uri, reads: ["libvirt", "bastion"], warning: true, fix };
  }

  if (image.template) yield { path: "image.template", fix: "only Proxmox has templates; give image.url or image.file" };
  const [path, value] = image.url ? ["image.url", image.url] : ["image.file", image.file];
  if (/\.(iso|raw|xz|gz|zst|bz2|zip|tar)$/.test(image.url ? new URL(image.url).pathname : (value ?? ""))) {
    yield { path, value, fix: "libvirt needs a cloud image in qcow2 format; their names end .qcow2 or .img" };
  }

  for (const [group, machines] of nodeGroups(settings)) yield* machineRules(group, machines);
  if (workerTemplate) yield* machineRules("workerTemplate", workerTemplate);
}

function* machineRules(group: string, machines: MachineSettings & { vmId?: number[] }): Iterable<Problem> {
  const { vmId, hosts, vlan, pci, cpuType, extraDisks, description } = machines;
  const datastores = extraDisks.map(({ datastore }, index) => [`extraDisks[${index}].datastore`, datastore] as const);
  for (const [key, value] of [...Object.entries({ vmId, hosts, vlan, pci: pci[0] }), ...datastores]) {
    if (value !== undefined) yield { path: `${group}.${key}`, value, fix: PROXMOX_ONLY };
  }
  if (cpuType.startsWith("x86-64-") && cpuType !== DEFAULT_CPU) {
    const fix = "only Proxmox has this model; give host, or one that `virsh cpu-models x86_64` lists";
    yield { path: `${group}.cpuType`, value: cpuType, fix };
  }
  if (/[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u.test(description ?? "")) {
    yield { path: `${group}.description`, fix: "libvirt's XML cannot hold control characters; take them out" };
  }
}
