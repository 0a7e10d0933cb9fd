// Dynamic providers store this code in state. Keep it small.
import { afterSetUp, readBirthNote } from "../birth-note";
import type { Control, MachineClaim, ObservedMachine, Shape } from "../control";
import { type Access, callApi, inBatches, type ListedVm, listVms, readConfig, runTask, vmPath } from "./api";
import { bootSlotOf, diskGib, diskSlotsOf } from "./drives";
import { notesWith, ownershipIn, ownershipLineIn } from "./ownership";
import { isRunning, removeVm, setPower } from "./power";

export function proxmoxControl(access: Access, clusterId: string): Control {
  const listed = ({ vmId, host }: ObservedMachine): ListedVm => ({ vmid: vmId, node: host!, type: "qemu" });
  const configure = (vm: ListedVm, options: Record<string, string | number>): Promise<void> =>
    callApi(access, "PUT", `${vmPath(vm)}/config`, options);

  async function observe({ key, name, vmId }: MachineClaim, vm: ListedVm): Promise<ObservedMachine | undefined> {
    const config = await readConfig(access, vm, { current: 1 }).catch(({ message }: Error) => {
      throw new Error(`VM ${vmId} on ${vm.node} cannot be read (${message}); is that host up?`);
    });
    const ownership = ownershipIn(config.description);
    if (ownership?.clusterId !== clusterId || ownership.key !== key || ownership.vmId !== vmId) return undefined;
    const mappings = Object.keys(config).filter((option) => option.startsWith("hostpci"));
    return {
      key,
      vmId,
      name,
      host: vm.node,
      isRunning: await isRunning(access, vm),
      ...readBirthNote(ownershipLineIn(config.description!)),
      formerIdentity: /(\w\w:){5}\w\w/.exec(config.net0 ?? "")?.[0] ?? "",
      hardware: {
        cores: Number(config.cores ?? 1),
        sockets: Number(config.sockets ?? 1),
        memory: Number(/\d+/.exec(String(config.memory ?? 512))),
        cpuType: /(?:cputype=|^(?!\w+=))([^,]+)/.exec(config.cpu ?? "kvm64")?.[1],
        pci: mappings
          .sort()
          .flatMap((option) => /mapping=([^,]+)/.exec(config[option]!)?.[1] ?? [])
          .join(" "),
      },
      bootSlot: bootSlotOf(config) ?? "",
      disks: Object.fromEntries(diskSlotsOf(config).map((slot) => [slot, diskGib(config[slot]!)])),
    };
  }

  /** Only what differs, so that options which the user has added stay. */
  async function setHardware(machine: ObservedMachine, { hardware }: Shape): Promise<void> {
    const { cores, sockets, memory, cpuType, pci } = hardware;
    const [had, has] = [machine.hardware.pci, pci].map((mappings) => mappings!.split(" ").filter(Boolean));
    const gone = had!.map((_, index) => `hostpci${index}`).slice(has!.length);
    await configure(listed(machine), {
      cores,
      sockets,
      memory,
      ...(cpuType !== machine.hardware.cpuType && { cpu: `cputype=${cpuType}` }),
      ...Object.fromEntries(
        has!.flatMap((it, index) => (it === had![index] ? [] : [[`hostpci${index}`, `mapping=${it}`]])),
      ),
      ...(gone.length > 0 && { delete: gone.join() }),
    });
  }

  async function start(machine: ObservedMachine, shape?: Shape): Promise<void> {
    if (shape?.hasMoved) await setHardware(machine, shape);
    await setPower(access, listed(machine), "start");
  }

  return {
    async observe(claims) {
      const vms = await listVms(access);
      const found = await inBatches(claims, async (claim) => {
        const vm = vms.find(({ vmid, type }) => vmid === claim.vmId && type === "qemu");
        return vm && (await observe(claim, vm));
      });
      return Object.fromEntries(found.flatMap((machine) => (machine ? [[machine.key, machine]] : [])));
    },

    start,

    async markSetUp(machine) {
      const { description = "", cicustom } = await readConfig(access, listed(machine));
      const line = ownershipLineIn(description);
      const options = {
        ...(machine.isBlank && { description: description.replace(line, afterSetUp(line)) }),
        // The first-boot snippet has done its work. Without it the VM can start on any host.
        ...(cicustom?.includes(clusterId) && { delete: "cicustom" }),
      };
      if (Object.keys(options).length > 0) await configure(listed(machine), options);
    },

    async applyDetails(machine, { details: { description, tags, pool }, hasMoved }) {
      const { description: notes = "" } = await readConfig(access, listed(machine));
      const wanted = notesWith(description, ownershipLineIn(notes));
      if (wanted !== notes.trim()) await configure(listed(machine), { description: wanted });
      if (!hasMoved) return;
      await configure(listed(machine), tags ? { tags } : { delete: "tags" });
      const isElsewhere = (await listVms(access)).some((vm) => vm.vmid === machine.vmId && vm.pool !== pool);
      if (pool && isElsewhere)
        await callApi(access, "PUT", "/pools", { poolid: pool, vms: machine.vmId, "allow-move": 1 });
    },

    async reboot(machine, shape) {
      const vm = listed(machine);
      for (const { slot = machine.bootSlot, size, options } of shape.disks) {
        const present = machine.disks[slot];
        if (present === undefined) await runTask(access, "POST", `${vmPath(vm)}/config`, { [slot]: options! });
        else if (present < size) await runTask(access, "PUT", `${vmPath(vm)}/resize`, { disk: slot, size: `${size}G` });
      }
      await setPower(access, vm, "shutdown");
      await start(machine, shape);
    },

    remove: (machine) => removeVm(access, listed(machine)),
  };
}
