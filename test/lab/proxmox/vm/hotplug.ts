// A disk with a WWN shows in its guest as a folder, and only while the VM's config has it.
import { chmodSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchDirectory } from "../../paths";
import { must } from "../../process";
import type { Datacenter } from "../datacenter";
import { type Volume, volumeId } from "../volumes";
import { attachedVolumes } from "./drives";
import type { Vm } from "./vm";

/** As a new ext4, but open to all: the kubelet does not follow the double's link when it applies `fsGroup`. */
function blankDisk(): string {
  const folder = scratchDirectory("blank");
  mkdirSync(join(folder, "lost+found"));
  chmodSync(folder, 0o777);
  return folder;
}

/** By a copy, so that whatever still has the old folder open can write to it no more. */
function move(volume: Volume, folder: string): void {
  must("cp", "--archive", "--no-target-directory", volume.folder ?? blankDisk(), folder);
  if (volume.folder) must("rm", "-r", volume.folder);
  volume.folder = folder;
}

export function settlePluggedDisks(datacenter: Datacenter, vm: Vm): void {
  const wanted = attachedVolumes(datacenter, vm).filter(({ drive }) => drive.wwn && vm.started);
  const folders = new Map(wanted.map(({ drive, volume }) => [join(vm.pluggedDisks, `wwn-${drive.wwn}`), volume]));
  for (const folder of readdirSync(vm.pluggedDisks).map((name) => join(vm.pluggedDisks, name))) {
    const volume = datacenter.volumes.on(vm.host).find((it) => it.folder === folder);
    if (volume && folders.get(folder) !== volume) move(volume, scratchDirectory("volume"));
  }
  for (const [folder, volume] of folders) {
    if (existsSync(folder)) continue;
    const other = [...datacenter.vms.values()].find((it) => it.pluggedDisks === dirname(volume.folder ?? ""));
    if (other) datacenter.sharedDisks.push(`${vm.name} and ${other.name} both ran with ${volumeId(volume)}`);
    move(volume, folder);
  }
}
