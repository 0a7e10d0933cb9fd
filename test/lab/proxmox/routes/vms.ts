import { randomUUID } from "node:crypto";
import type { Call } from "../api/call";
import { badParameters, fail } from "../api/errors";
import { flag, list, splitList, text, vmId } from "../api/parameters";
import { type Route, route } from "../api/router";
import { allocateDrives, attach, attachedVolumes, checkDrives, settleDetachedVolumes } from "../vm/drives";
import { settlePluggedDisks } from "../vm/hotplug";
import { groupOf, optionParameters } from "../vm/options";
import { requireDeviceAccess, requireOptionPrivileges } from "../vm/permissions";
import { release, start } from "../vm/power";
import { isCloudInitDrive, parseDrive, parseProperties } from "../vm/properties";
import { type Changes, type Config, Vm } from "../vm/vm";
import { isCloudInit, volumeId } from "../volumes";

export const vmPath = "/nodes/{node}/qemu/{vmid}";

function checkOptions(call: Call, id: number, options: Config, pool?: string): void {
  call.datacenter.requireQuorum();
  requireOptionPrivileges(call, id, options, pool);
  requireDeviceAccess(call, options);
  checkDrives(call, options);
}

function checkBootOrder(config: Config): void {
  const { order = "" } = parseProperties(config.boot?.toString(), "legacy");
  const missing = splitList(order).find((device) => !(device in config));
  if (missing) fail(`invalid bootorder: device '${missing}' does not exist'`);
}

function defaultBootOrder(vm: Vm): string {
  const drives = vm.drives.filter(([key, drive]) => !/^(efi|tpm)/.test(key) && !isCloudInitDrive(drive));
  const first = (cdrom: boolean): string | undefined => drives.find(([, d]) => (d.media === "cdrom") === cdrom)?.[0];
  const devices = [first(false), first(true), vm.config.net0 && "net0"].filter(Boolean);
  return devices.length > 0 ? `order=${devices.join(";")}` : "";
}

function convertToTemplate(call: Call, vm: Vm): void {
  for (const { key, drive, volume } of attachedVolumes(call.datacenter, vm)) {
    if (!isCloudInit(volume)) volume.name = volume.name.replace(/^vm-/, "base-");
    vm.config[key] = attach(drive, volume);
  }
  vm.config.template = 1;
}

const create = route(
  "POST /nodes/{node}/qemu",
  { ...optionParameters, vmid: vmId, pool: text.optional(), start: flag.optional() },
  (call, { vmid, pool, start: thenStart, ...rest }) => {
    const { datacenter } = call;
    const options: Config = rest;
    const members = pool === undefined ? undefined : datacenter.access.pool(pool).vms;
    call.requireOnVm(vmid, pool, "VM.Allocate");
    if (thenStart) call.requireOnVm(vmid, pool, "VM.PowerMgmt");
    checkOptions(call, vmid, options, pool);
    const holder = datacenter.vms.get(vmid);
    if (holder) fail(`unable to create VM ${vmid} - VM ${vmid} already exists on node '${holder.host}'`);
    const vm = new Vm(vmid, call.host.name, { lock: "create" });
    datacenter.vms.set(vmid, vm);
    const work = async (): Promise<void> => {
      vm.change({ smbios1: `uuid=${randomUUID()}`, ...(await allocateDrives(datacenter, vm, options)) });
      vm.change({ boot: vm.config.boot ?? defaultBootOrder(vm), vmgenid: randomUUID(), lock: undefined });
      members?.add(vmid);
      if (vm.template) convertToTemplate(call, vm);
      if (thenStart) call.task("qmstart", vmid, (warn) => vm.exclusively(() => start(datacenter, vm, warn)));
    };
    return call.task("qmcreate", vmid, work, () => datacenter.remove(vm));
  },
);

const anyConfigPrivilege = ["Disk", "CDROM", "CPU", "Memory", "Network", "HWType", "Options", "Cloudinit"].map(
  (group) => `VM.Config.${group}`,
);

function isNewDisk({ config, pending }: Vm, key: string): boolean {
  return pending[key] !== undefined && parseDrive(String(pending[key])).file !== parseDrive(String(config[key])).file;
}

/** PUT answers when the edit is done; POST answers with a task. */
function update(method: "PUT" | "POST"): Route {
  const parameters = { ...optionParameters, delete: list.optional(), digest: text.optional() };
  return route(`${method} ${vmPath}/config`, parameters, (call, { delete: deleted = [], digest, ...rest }) => {
    const vm = call.vm(...anyConfigPrivilege);
    const options: Config = rest;
    if (deleted.length + Object.keys(options).length === 0) fail("no options specified");
    for (const key of deleted) {
      if (!groupOf(key)) throw badParameters({ delete: `unknown option '${key}'` });
      if (key in options)
        throw badParameters({ delete: `you can't use '-${key}' and -delete ${key}' at the same time` });
      vm.checkUnprotected(key);
      requireOptionPrivileges(call, vm.id, { [key]: vm.config[key] ?? "" });
    }
    checkOptions(call, vm.id, options);
    vm.checkEditable(digest);
    const { memory = 512, balloon = 0 } = { ...vm.upcoming, ...options };
    if (Number(balloon) > Number(memory)) fail("balloon value too large (must be smaller than assigned memory)");
    const work = (): Promise<void> =>
      vm.exclusively(async () => {
        if (options.boot) checkBootOrder({ ...vm.upcoming, ...options });
        const deletions: Changes = Object.fromEntries(deleted.map((key) => [key, undefined]));
        const order = vm.bootOrder.filter((device) => !deleted.includes(device));
        if (order.length < vm.bootOrder.length)
          deletions.boot = order.length > 0 ? `order=${order.join(";")}` : undefined;
        settleDetachedVolumes(call.datacenter, vm, deletions);
        vm.change({ ...deletions, ...(await allocateDrives(call.datacenter, vm, options)) });
        settleDetachedVolumes(call.datacenter, vm);
        settlePluggedDisks(call.datacenter, vm);
        const stuck = Object.keys(options).find((key) => vm.bootsFrom(key) && isNewDisk(vm, key));
        if (stuck) throw badParameters({ [stuck]: `hotplug problem - can't unplug bootdisk '${stuck}'` });
      });
    if (method === "POST") return call.task("qmconfig", vm.id, work);
    const failure = call.datacenter.faults.takeFailure("qmconfig", String(vm.id));
    return failure ? fail(failure) : work();
  });
}

const destroy = route(
  `DELETE ${vmPath}`,
  { purge: flag.optional(), "destroy-unreferenced-disks": flag.optional() },
  (call, { purge, "destroy-unreferenced-disks": sweepsStorages }) => {
    const { datacenter } = call;
    const vm = call.vm("VM.Allocate");
    if (vm.config.protection) fail(`can't remove VM ${vm.id} - protection mode enabled`);
    if (vm.haState && !purge) fail(`unable to remove VM ${vm.id} - used in HA resources and purge parameter not set.`);
    if (vm.running) fail(`VM ${vm.id} is running - destroy failed`);
    return call.task("qmdestroy", vm.id, (warn, log) =>
      vm.exclusively(async () => {
        datacenter.requireQuorum();
        vm.checkEditable();
        if (vm.running) fail(`VM ${vm.id} is running - destroy failed`);
        await release(datacenter, vm);
        const own = datacenter.volumes.ownedBy(vm.id).filter(({ isStray }) => !isStray);
        for (const volume of own.filter(({ store }) => datacenter.faults.offlineStores.has(store.id))) {
          volume.isStray = true;
          const reason = `storage '${volume.store.id}' is not online`;
          (datacenter.version === "9" ? warn : log)(
            `Could not remove disk '${volumeId(volume)}', check manually: ${reason}`,
          );
        }
        datacenter.volumes.free(own.filter(({ isStray }) => !isStray));
        // By now the VM has lost its disks.
        const [offline] = datacenter.faults.offlineStores;
        if (sweepsStorages && offline) fail(`storage '${offline}' is not online`);
        datacenter.remove(vm, sweepsStorages ? datacenter.volumes.ownedBy(vm.id) : []);
      }),
    );
  },
);

export const vmRoutes: Route[] = [
  create,
  update("PUT"),
  update("POST"),

  // Without `current`, pending values are shown as though they were in force.
  route(`GET ${vmPath}/config`, { current: flag.optional() }, (call, { current }) => {
    const vm = call.vm("VM.Audit");
    const config = current ? vm.config : vm.upcoming;
    return { ...config, cipassword: config.cipassword && "**********", digest: vm.digest };
  }),

  route(`GET ${vmPath}/pending`, {}, (call) => {
    const { config, pending, digest } = call.vm("VM.Audit");
    const rows = Object.keys({ ...config, ...pending }).map((key) => ({
      key,
      value: key === "cipassword" ? "**********" : config[key],
      pending: pending[key],
      delete: key in pending && pending[key] === undefined ? 1 : undefined,
    }));
    return [...rows, { key: "digest", value: digest }];
  }),

  route(`POST ${vmPath}/template`, {}, (call) => {
    const vm = call.vm("VM.Allocate");
    call.datacenter.requireQuorum();
    vm.checkEditable();
    if (vm.template) fail("you can't convert a template to a template");
    if (vm.running) fail("you can't convert a VM to template if VM is running");
    return call.task("qmtemplate", vm.id, () => convertToTemplate(call, vm));
  }),

  destroy,
];
