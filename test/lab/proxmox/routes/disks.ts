import { fail } from "../api/errors";
import { flag, list, matching, oneOf, text } from "../api/parameters";
import { type Route, route } from "../api/router";
import { attach, attachedVolumes, copyVolume, settleDetachedVolumes, storeForDisks } from "../vm/drives";
import { settlePluggedDisks } from "../vm/hotplug";
import { parseSize } from "../vm/properties";
import { vmPath } from "./vms";

export const diskRoutes: Route[] = [
  route(
    `PUT ${vmPath}/resize`,
    { disk: text, size: matching(/^\+?\d+(\.\d+)?[KMGT]?$/), digest: text.optional() },
    (call, { disk, size, digest }) => {
      const vm = call.vm("VM.Config.Disk");
      // Every check is made in the task, so a caller that does not await it never learns of a refusal.
      return call.task("resize", vm.id, () => {
        vm.checkEditable(digest);
        const { drive, volume } =
          attachedVolumes(call.datacenter, vm).find(({ key }) => key === disk) ?? fail(`disk '${disk}' does not exist`);
        if (drive.media === "cdrom") fail("you can't resize a cdrom");
        call.require(`/storage/${volume.store.id}`, "Datastore.AllocateSpace");
        const wanted = parseSize(size) + (size.startsWith("+") ? volume.size : 0);
        if (wanted < volume.size) fail("shrinking disks is not supported");
        volume.size = wanted;
        vm.config[disk] = attach(drive, volume);
      });
    },
  ),

  route(`PUT ${vmPath}/unlink`, { idlist: list }, (call, { idlist }) => {
    const vm = call.vm("VM.Config.Disk");
    vm.checkEditable();
    for (const key of idlist) vm.checkUnprotected(key);
    return vm.exclusively(() => {
      vm.change(Object.fromEntries(idlist.map((key) => [key, undefined])));
      settleDetachedVolumes(call.datacenter, vm);
      settlePluggedDisks(call.datacenter, vm);
    });
  }),

  route(
    `POST ${vmPath}/move_disk`,
    { disk: text, storage: text, format: oneOf("raw", "qcow2", "vmdk").optional(), delete: flag.optional() },
    (call, { disk, storage, format, delete: freeOriginal }) => {
      const { datacenter } = call;
      const vm = call.vm("VM.Config.Disk");
      const store = storeForDisks(call, storage);
      vm.checkEditable();
      const { drive, volume } =
        attachedVolumes(datacenter, vm).find(({ key }) => key === disk) ?? fail(`disk '${disk}' does not exist`);
      if (store === volume.store && (format ?? volume.format) === volume.format) {
        fail("you can't move to the same storage with same format");
      }
      return call.task("qmmove", vm.id, async () => {
        const copy = await copyVolume(datacenter.volumes, volume, { store, host: vm.host, owner: vm.id, format });
        // A running guest goes on with the files that it has open.
        [copy.disk, volume.disk] = [volume.disk, copy.disk];
        vm.config[disk] = attach(drive, copy);
        if (freeOriginal) datacenter.volumes.free([volume]);
        settleDetachedVolumes(datacenter, vm);
      });
    },
  ),
];
