import { allGiven, allGroups } from "../../settings/group-settings";
import { libvirtHost, type LibvirtSettings } from "../../settings/libvirt";
import type { MachineSettings } from "../../settings/machines";
import type { Problem } from "../../settings/problems";
import type { Settings } from "../../settings/schema";
import { DEFAULT_CPU } from "./xml";

const PROXMOX_ONLY = "only Proxmox has this setting; remove it";

/** What libvirt cannot do, as far as the settings alone tell. */
export function* libvirtRules(settings: Settings, libvirt: LibvirtSettings): Iterable<Problem> {
  const { bastion } = settings;
  if (libvirt.network && libvirt.bridge)
    yield { path: "libvirt.bridge", fix: "give this or libvirt.network, not both" };
  if (libvirtHost(libvirt) !== "localhost" && !libvirt.bridge && !libvirt.network && !bastion) {
    const fix = "only the host itself reaches its default network; set libvirt.bridge, or make the host the bastion";
    yield { path: "libvirt.uri", value: libvirt.uri, reads: ["libvirt", "bastion"], warning: true, fix };
  }

  for (const [section, { url, file, template }] of allGiven(settings, "image")) {
    if (template)
      yield { path: `${section}.template`, fix: "only Proxmox has templates; give image.url or image.file" };
    const fix = "libvirt needs a cloud image in qcow2 format; their names end .qcow2 or .img";
    if (/\.(iso|raw|xz|gz|zst|bz2|zip|tar)$/.test(url ? new URL(url).pathname : (file ?? "")))
      yield { path: `${section}.${url ? "url" : "file"}`, value: url ?? file, fix };
  }
  for (const [group, machines] of allGroups(settings)) yield* machineRules(group, machines);
}

function* machineRules(group: string, machines: MachineSettings & { vmId?: number[] }): Iterable<Problem> {
  const { vmId, hosts, vlan, pci, cpuType, extraDisks, description, diskDatastore, numa, ssd, machine } = machines;
  const inLists = [
    ...extraDisks.flatMap((disk, index) =>
      (["datastore", "ssd"] as const).map((key) => [`extraDisks[${index}].${key}`, disk[key]] as const),
    ),
    ...(machines.networks ?? []).map((card, index) => [`networks[${index}].vlan`, card.vlan] as const),
  ];
  for (const [key, value] of [
    ...Object.entries({ vmId, hosts, vlan, pci: pci[0], diskDatastore, numa, ssd }),
    ...inLists,
  ]) {
    if (value !== undefined) yield { path: `${group}.${key}`, value, fix: PROXMOX_ONLY };
  }
  if (machine?.includes("+pve"))
    yield { path: `${group}.machine`, value: machine, fix: "only Proxmox has this type; use q35 or pc" };
  if (cpuType.startsWith("x86-64-") && cpuType !== DEFAULT_CPU) {
    const fix = "only Proxmox has this model; give host, or one that `virsh cpu-models x86_64` lists";
    yield { path: `${group}.cpuType`, value: cpuType, fix };
  }
  if (/[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u.test(description ?? "")) {
    yield { path: `${group}.description`, fix: "libvirt's XML cannot hold control characters; take them out" };
  }
}
