import { randomUUID } from "node:crypto";
import type { Call } from "../api/call";
import { badParameters, fail } from "../api/errors";
import { dnsName, flag, oneOf, text, vmId } from "../api/parameters";
import { type Route, route } from "../api/router";
import { attach, attachedVolumes, copyVolume, storeForDisks } from "../vm/drives";
import { requireDeviceAccess } from "../vm/permissions";
import { parseNic, printNic } from "../vm/properties";
import { type Config, Vm } from "../vm/vm";
import { isCloudInit } from "../volumes";
import { vmPath } from "./vms";

/** All is copied, the description and `cicustom` too, but for what identifies the machine. */
function inheritedConfig(source: Vm): Config {
  const entries = Object.entries(source.config)
    .filter(([key]) => key !== "template" && !key.startsWith("unused"))
    .map(([key, value]) => [
      key,
      /^net\d/.test(key) ? printNic({ ...parseNic(String(value)), macaddr: undefined }) : value,
    ]);
  return { ...Object.fromEntries(entries), smbios1: `uuid=${randomUUID()}`, vmgenid: randomUUID() };
}

function checkTarget(call: Call, target: string): void {
  const host = call.datacenter.hosts.find(({ name }) => name === target) ?? fail(`no such cluster node '${target}'`);
  if (!host.online) fail(`target node '${target}' is not online`);
}

const clone = route(
  `POST ${vmPath}/clone`,
  {
    newid: vmId,
    name: dnsName.optional(),
    description: text.optional(),
    full: flag.optional(),
    pool: text.optional(),
    storage: text.optional(),
    format: oneOf("raw", "qcow2", "vmdk").optional(),
    target: text.optional(),
  },
  (call, { newid, name, description, pool, storage, format, ...rest }) => {
    const { datacenter } = call;
    const source = call.vm("VM.Clone");
    const { full = !source.template, target = source.host } = rest;
    call.requireOnVm(newid, pool, "VM.Allocate");
    datacenter.requireQuorum();
    const members = pool === undefined ? undefined : datacenter.access.pool(pool).vms;
    checkTarget(call, target);
    const store = storage === undefined ? undefined : storeForDisks(call, storage);
    const elsewhere = target !== source.host;
    if (elsewhere && store && !store.shared) fail(`can't clone to non-shared storage '${store.id}'`);
    source.checkEditable();
    if (!full && (storage ?? format))
      fail(`parameter '${storage ? "storage" : "format"}' not allowed for linked clones`);
    const originals = attachedVolumes(datacenter, source);
    for (const { key, drive, volume } of originals) {
      if (!isCloudInit(volume)) storeForDisks(call, storage ?? volume.store.id);
      if (elsewhere && !volume.store.shared) fail(`can't clone VM to node '${target}' (VM uses local storage)`);
      if (!full && !source.template) fail(`Linked clone feature is not supported for '${drive.file}' (${key})`);
    }
    requireDeviceAccess(call, source.config);
    if (datacenter.vms.has(newid)) fail(`unable to create VM ${newid}: config file already exists`);

    const vm = new Vm(newid, target, { lock: "clone" });
    datacenter.vms.set(newid, vm);
    const work = async (): Promise<void> => {
      const config = inheritedConfig(source);
      for (const { key, drive, volume } of originals) {
        // An LVM-thin snapshot outlives its origin; a qcow2 file needs its backing file.
        const base = !full && volume.store.path && !isCloudInit(volume) ? volume : undefined;
        const place = {
          store: store ?? volume.store,
          host: target,
          owner: newid,
          format: base ? "qcow2" : format,
          base,
        };
        config[key] = attach(drive, await copyVolume(datacenter.volumes, volume, place));
      }
      vm.change({ ...config, name: name ?? `Copy-of-VM-${config.name ?? source.id}`, lock: undefined });
      if (description) vm.change({ description: description.trimEnd() });
      members?.add(newid);
    };
    return call.task("qmclone", source.id, work, () => datacenter.remove(vm));
  },
);

const migrate = route(
  `POST ${vmPath}/migrate`,
  { target: text, online: flag.optional(), targetstorage: text.optional(), "with-local-disks": flag.optional() },
  (call, { target, online, targetstorage, "with-local-disks": withLocalDisks }) => {
    const { datacenter } = call;
    const vm = call.vm("VM.Migrate");
    if (target === vm.host) throw badParameters({ target: "target is local node." });
    checkTarget(call, target);
    vm.checkEditable();
    if (vm.running && !online) fail("can't migrate running VM without --online");
    const store = targetstorage ? storeForDisks(call, targetstorage) : undefined;
    return call.task(vm.haState ? "hamigrate" : "qmigrate", vm.id, async (_warn, log) => {
      const local = attachedVolumes(datacenter, vm).filter(({ volume }) => !volume.store.shared);
      const foreign = local.find(({ volume }) => volume.owner !== vm.id);
      if (foreign) {
        log(`can't migrate local disk '${foreign.drive.file}': owned by other VM (owner = VM ${foreign.volume.owner})`);
        fail("migration aborted");
      }
      for (const { drive, volume } of local.filter((attached) => !isCloudInit(attached.volume))) {
        if (volume.base) fail(`can't migrate '${drive.file}' as it's a clone of '${volume.base.name}'`);
        if (vm.running && !withLocalDisks)
          fail("can't live migrate attached local disks without with-local-disks option");
        await datacenter.volumes.lock(target, store ?? volume.store);
      }
      for (const volume of datacenter.volumes.ownedBy(vm.id)) volume.host = target;
      for (const { key, drive, volume } of local) {
        volume.store = store ?? volume.store;
        vm.config[key] = attach(drive, volume);
      }
      vm.host = target;
    });
  },
);

export const cloneRoutes: Route[] = [clone, migrate];
