import { type Control, type ObservedMachine, type Shape, slotOn, type WantedDisk } from "../../control";
import { afterSetUp, withHostKey, withRemark } from "../../vm-notes";
import { type Access, awaitBackup, callApi, type ListedVm, listVms, readConfig, runTask, vmPath } from "./client";
import { answeringEndpoint } from "./connection";
import { deviceEdit } from "./devices";
import { diskSlotsOf, driveSlotsOf, volumeIn } from "./drives";
import { leaseOf, listVolumes, observeHosts, observeMachines } from "./observe";
import { editNotes, notesWith, ownershipLineIn } from "./ownership";
import { awaitArrival, isRunning, removeVm, setPower } from "./power";
import { freeOldDisks, reimage, restoreDisks } from "./reimage";
import { sweepFiles } from "./sweep";
import { removeTemplateCopies } from "./template-copy";
import { observeVolumes } from "./volumes";

export function proxmoxControl(access: Access, clusterId: string): Control {
  const listed = ({ vmId, host }: Pick<ObservedMachine, "vmId" | "host">): ListedVm => ({
    vmid: vmId,
    node: host!,
    type: "qemu",
  });
  const configure = (vm: ListedVm, options: Record<string, string | number>): Promise<void> =>
    runTask(access, "PUT", `${vmPath(vm)}/config`, options);

  const noteHome = (vm: ListedVm, home?: string): Promise<void> =>
    editNotes(access, vm, (line) => withRemark(line, "home", home));

  /** Only what differs, so that options which the user has added stay. */
  async function setHardware(machine: ObservedMachine, { hardware, devices }: Shape): Promise<void> {
    const express = devices?.given.machine?.includes("q35") ? ",pcie=1" : "";
    const { cores, sockets, memory, cpuType, pci } = hardware;
    const [had, has] = [machine.hardware.pci, pci].map((mappings) => mappings!.split(" ").filter(Boolean));
    const gone = had!.map((_, index) => `hostpci${index}`).slice(has!.length);
    await configure(listed(machine), {
      cores,
      sockets,
      memory,
      ...(cpuType !== machine.hardware.cpuType && { cpu: `cputype=${cpuType}` }),
      ...Object.fromEntries(
        has!.flatMap((it, index) => (it === had![index] ? [] : [[`hostpci${index}`, `mapping=${it}${express}`]])),
      ),
      ...(gone.length > 0 && { delete: gone.join() }),
    });
  }

  /** A new disk would push out whatever is in its slot. The digest fails the call if a volume gets there first. */
  async function addDisk(vm: ListedVm, { slot, spareSlot, options }: WantedDisk): Promise<void> {
    const config = await readConfig(access, vm);
    // One that could not be plugged in is there all the same, pending until the next start.
    if (diskSlotsOf(config).some((it) => it === slot || it === spareSlot)) return;
    const free = [slot!, spareSlot!].find((it) => !config[it]);
    if (!free) throw new Error(`${slot} and ${spareSlot} are both taken, so there is no slot for a further disk`);
    await runTask(access, "POST", `${vmPath(vm)}/config`, { [free]: options!, digest: config.digest! });
  }

  /** For a VM that is off. It may have gained a disk since it was seen. */
  async function setDevices(seen: ObservedMachine, shape: Shape): Promise<void> {
    const machine = (await observeMachines(access, clusterId, [seen]))[seen.key] ?? seen;
    const edit = deviceEdit(await readConfig(access, listed(machine)), machine, shape);
    if (Object.keys(edit).length > 0) await runTask(access, "POST", `${vmPath(listed(machine))}/config`, edit);
  }

  async function start(machine: ObservedMachine, shape?: Shape): Promise<void> {
    if (shape?.isBeyondProvider) await setHardware(machine, shape);
    if (shape) await setDevices(machine, shape);
    await setPower(access, listed(machine), "start");
  }

  async function unplug(vm: ListedVm, volumes: string[]): Promise<void> {
    const config = await readConfig(access, vm);
    const slots = driveSlotsOf(config).filter((slot) => volumes.includes(volumeIn(config[slot]!)));
    if (slots.length > 0) await configure(vm, { delete: slots.join() });
  }

  return {
    observe: (claims) => observeMachines(access, clusterId, claims),
    start,

    async markSetUp(machine, hostKey) {
      const { description = "", cicustom } = await readConfig(access, listed(machine));
      const line = ownershipLineIn(description);
      const setUp = afterSetUp(hostKey ? withHostKey(line, hostKey) : line);
      const options = {
        ...(setUp !== line && { description: description.replace(line, setUp) }),
        // The first-boot snippet has done its work. Without it the VM can start on any host.
        ...(cicustom?.includes(clusterId) && { delete: "cicustom" }),
      };
      if (Object.keys(options).length > 0) await configure(listed(machine), options);
    },

    async applyDetails(machine, { details: { description, tags, pool }, isBeyondProvider }) {
      const { description: notes = "" } = await readConfig(access, listed(machine));
      const wanted = notesWith(description, ownershipLineIn(notes));
      if (wanted !== notes.trim()) await configure(listed(machine), { description: wanted });
      if (!isBeyondProvider) return;
      await configure(listed(machine), tags ? { tags } : { delete: "tags" });
      const isElsewhere = (await listVms(access)).some((vm) => vm.vmid === machine.vmId && vm.pool !== pool);
      if (pool && isElsewhere)
        await callApi(access, "PUT", "/pools", { poolid: pool, vms: machine.vmId, "allow-move": 1 });
    },

    async reboot(machine, shape) {
      const vm = listed(machine);
      for (const disk of shape.disks) {
        const slot = slotOn(machine, disk);
        const present = machine.disks[slot];
        if (present === undefined) await addDisk(vm, disk);
        else if (present < disk.size)
          await runTask(access, "PUT", `${vmPath(vm)}/resize`, { disk: slot, size: `${disk.size}G` });
      }
      await setPower(access, vm, "shutdown");
      await start(machine, shape);
    },

    async reimage(machine, shape, system, rebuild) {
      const vm = await reimage(access, clusterId, { vm: listed(machine), shape, system: system.proxmox!, rebuild });
      await start({ ...machine, host: vm.node }, { ...shape, isBeyondProvider: true });
    },
    restoreDisks: (machine) => restoreDisks(access, listed(machine)),
    freeOldDisks: (machine) => freeOldDisks(access, listed(machine), machine.rebuild!),
    leaseOf: (machine) => leaseOf(access, listed(machine), machine.hardwareId),
    editNotes: (machine, edit) => editNotes(access, listed(machine), edit),
    shutDown: (machine) => setPower(access, listed(machine), "shutdown"),
    remove: (machine) => removeVm(access, listed(machine)),
    async removeRemains() {
      await removeTemplateCopies(access, clusterId);
      await sweepFiles(access, clusterId, { kept: [], spared: [] });
    },

    hosts: {
      observe: () => observeHosts(access),
      endpoint: () => answeringEndpoint(access),
      stop: (machine) => setPower(access, listed(machine), "stop"),
      unplug: (machine, volumes) => unplug(listed(machine), volumes),
      observeVolumes: () => observeVolumes(access, clusterId),
      async freeVolumes(holder) {
        const vm = listed(holder);
        const wasRunning = await isRunning(access, vm);
        if (wasRunning) await setPower(access, vm, "shutdown");
        await unplug(vm, holder.volumes);
        if (wasRunning) await setPower(access, vm, "start");
      },
      awaitBackup: (machine) => awaitBackup(access, vmPath(listed(machine))),
      listVolumes: (ownerId) => listVolumes(access, ownerId),
      async migrate(machine, target, home) {
        const vm = listed(machine);
        if (target !== home) await noteHome(vm, home);
        if (target !== vm.node) await runTask(access, "POST", `${vmPath(vm)}/migrate`, { target, online: 1 }, 60);
        await awaitArrival(access, vm, target);
        if (target === home) await noteHome({ ...vm, node: target });
      },
    },
  };
}
