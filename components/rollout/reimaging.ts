// The machine's part of a rebuild. lifecycle.ts puts the cluster's part around it.
import { setTimeout as sleep } from "node:timers/promises";
import type { Control, ObservedMachine } from "../hypervisor/control";
import { afterRebuild, bareKey, withRebuild } from "../hypervisor/vm-notes";
import { CORDONED, type Diagnosis } from "../plan/diagnosis";
import type { RolloutInputs } from "./inputs";
import { runPlaybookOn } from "./playbook";
import type { Scripts } from "./scripts";

const WAY_BACK = "Mend the cause and run `pulumi up` again, or take the number back, and the node gets its old disks";

export class Reimaging {
  constructor(
    private readonly inputs: RolloutInputs,
    private readonly control: Control,
    private readonly scripts: Scripts,
  ) {}

  /** `afterUnplugging` runs if the drain has left it any of the CSI plugin's volumes. */
  async swapDisks(diagnosis: Diagnosis, afterUnplugging: () => Promise<void>): Promise<void> {
    const { control, scripts } = this;
    const { node, report, kubeNode } = diagnosis;
    const machine = await this.find(diagnosis);
    const wasCordoned =
      machine.rebuild?.wasCordoned ?? Boolean(kubeNode?.isCordoned && !kubeNode.annotations[CORDONED]);
    await scripts.announce(node.name, "swapping its disks");
    // The old system may be needed again.
    if (machine.isRunning && report) await control.shutDown(machine);
    if (machine.volumes?.length) {
      await control.hosts!.stop(machine);
      await control.hosts!.unplug(machine, machine.volumes);
      await afterUnplugging();
    }
    // An earlier try starts afresh, with today's settings.
    await control.restoreDisks(machine);
    try {
      const rebuild = { build: node.nextBuild!, wasCordoned };
      await control.reimage(await this.find(diagnosis), node.shape, this.inputs.systems[node.key]!, rebuild);
    } catch (error) {
      // With an earlier try, the old system may have left the cluster.
      if (!machine.rebuild && machine.isRunning) await this.takeBack(diagnosis).catch(() => {});
      throw new Error(`${node.name}: failed while swapping its disks: ${(error as Error).message}`);
    }
  }

  async awaitNewSystem(diagnosis: Diagnosis): Promise<ObservedMachine> {
    const { inputs, control, scripts } = this;
    const { key, name, group } = diagnosis.node;
    const machine = await this.find(diagnosis);
    try {
      const address = await this.addressOf(machine);
      const hostKey = bareKey(inputs.systems[key]!.hostKey ?? (await scripts.learnHostKey(name, address)));
      scripts.follow(name, { address, hostKey });
      await scripts.onNode(name, "prepare", {}, inputs.timeouts.connect);
      if (inputs.playbook) await runPlaybookOn({ name, group, address, hostKey }, inputs);
      const rebuild = { ...machine.rebuild!, contact: { address, hostKey } };
      await control.editNotes(machine, (line) => withRebuild(line, rebuild));
      return { ...machine, rebuild };
    } catch (error) {
      throw new Error(`${(error as Error).message}\n${WAY_BACK}`);
    }
  }

  async takeBack(diagnosis: Diagnosis): Promise<void> {
    const { name, shape } = diagnosis.node;
    await this.scripts.announce(name, "putting its old disks back");
    await this.control.restoreDisks(await this.find(diagnosis));
    const machine = await this.find(diagnosis);
    if (!machine.isRunning) await this.control.start(machine, diagnosis.needsRebuild ? undefined : shape);
    this.scripts.follow(name, machine.contact);
    await this.scripts.onNode(name, "await_boot", {}, this.inputs.timeouts.connect);
  }

  async end({ node: { name }, machine }: Diagnosis): Promise<void> {
    await this.scripts.announce(name, "freeing its old disks");
    await this.control.freeOldDisks(machine!);
    await this.control.editNotes(machine!, (line) => afterRebuild(line, this.inputs.logins[name]!));
  }

  private async addressOf(machine: ObservedMachine): Promise<string> {
    const { logins, systems, timeouts } = this.inputs;
    if (!systems[machine.key]!.isOnDhcp || !this.control.leaseOf) return logins[machine.name]!.address;
    await this.scripts.announce(machine.name, "waiting for its address");
    for (const deadline = Date.now() + timeouts.ready * 1000; Date.now() < deadline; await sleep(1000)) {
      const lease = await this.control.leaseOf(machine);
      if (lease) return lease;
    }
    throw new Error(`${machine.name}: the guest agent reports no IPv4 address; check DHCP on its bridge`);
  }

  private async find({ machine: seen }: Diagnosis): Promise<ObservedMachine> {
    const { key, name, vmId } = seen!;
    const machine = (await this.control.observe([{ key, name, vmId }]))[key];
    if (!machine) throw new Error(`${name}: its VM is gone; the next \`pulumi up\` makes it anew`);
    return machine;
  }
}
