import { isIPv4 } from "node:net";
import type { Guest } from "../../guests";
import type { Call } from "../api/call";
import { fail } from "../api/errors";
import { flag, integer } from "../api/parameters";
import { type Route, route } from "../api/router";
import { buildSeed } from "../vm/cloud-init";
import { halt, start } from "../vm/power";
import type { Vm } from "../vm/vm";
import { vmPath } from "./vms";

const HA_ROUND_MS = 3000;

function status(vm: Vm): object {
  return { ...vm.summary, cpus: vm.cpus, template: vm.template ? 1 : undefined };
}

async function guestWithAgent(call: Call): Promise<Guest> {
  const privileges =
    call.datacenter.version === "9" ? ["VM.GuestAgent.Audit", "VM.GuestAgent.Unrestricted"] : ["VM.Monitor"];
  const { id, config, running, agentEnabled, guest } = call.vm(...privileges);
  if (config.agent === undefined) fail("No QEMU guest agent configured");
  if (!running) fail(`VM ${id} is not running`);
  return agentEnabled && guest && (await guest.agentRunning()) ? guest : fail("QEMU guest agent is not running");
}

/**
 * The task only queues a request, which the HA manager meets in its next round. A start changes nothing while the VM
 * is still wanted as started, so one that is asked for before a queued stop has been met is lost.
 */
function askHa(call: Call, vm: Vm, action: "start" | "stop" | "shutdown"): string {
  const { datacenter } = call;
  const meet = (): Promise<void> => {
    vm.haState = action === "start" ? "started" : "stopped";
    if (action === "start") return start(datacenter, vm, () => {});
    return halt(datacenter, vm, vm.guest ? action : "stop");
  };
  return call.task(action === "start" ? "hastart" : "hastop", vm.id, (_warn, log) => {
    if (vm.haState === "error") {
      log(`service 'vm:${vm.id}' in error state, must be disabled and fixed first`);
      fail(
        `command 'ha-manager set vm:${vm.id} --state ${action === "start" ? "started" : "stopped"}' failed: exit code 255`,
      );
    }
    if (action === "start" && vm.haState === "started" && vm.running) return;
    // A failure shows only in the VM's status.
    setTimeout(() => vm.exclusively(meet).catch(() => {}), HA_ROUND_MS);
  });
}

function haltUnlessLocked({ datacenter }: Call, vm: Vm, action: "stop" | "shutdown"): Promise<void> {
  return vm.exclusively(() => {
    if (vm.running) vm.checkEditable();
    return halt(datacenter, vm, action);
  });
}

const timeout = integer.optional();

export const powerRoutes: Route[] = [
  route("GET /nodes/{node}/qemu", { full: flag.optional() }, (call) =>
    call.datacenter
      .vmsOn(call.host.name)
      .filter(({ id }) => call.can(`/vms/${id}`, "VM.Audit"))
      .map(status),
  ),

  route(`GET ${vmPath}/status/current`, {}, (call) => {
    const vm = call.vm("VM.Audit");
    const qmpstatus = vm.running ? "running" : "stopped";
    return { ...status(vm), qmpstatus, agent: vm.agentEnabled ? 1 : undefined, ha: { managed: vm.haState ? 1 : 0 } };
  }),

  route(`POST ${vmPath}/status/start`, { timeout }, (call) => {
    const id = Number(call.segment("vmid"));
    call.require(`/vms/${id}`, "VM.PowerMgmt");
    call.datacenter.requireQuorum();
    if (call.datacenter.vms.get(id)?.haState) return askHa(call, call.vm("VM.PowerMgmt"), "start");
    // Only the task finds out that there is no such VM.
    return call.task("qmstart", id, (warn) => {
      const vm = call.vm("VM.PowerMgmt");
      return vm.exclusively(() => start(call.datacenter, vm, warn));
    });
  }),

  route(`POST ${vmPath}/status/stop`, { timeout, "overrule-shutdown": flag.optional() }, (call) => {
    const vm = call.vm("VM.PowerMgmt");
    if (vm.haState) return askHa(call, vm, "stop");
    return call.task("qmstop", vm.id, () => haltUnlessLocked(call, vm, "stop"));
  }),

  route(`POST ${vmPath}/status/shutdown`, { timeout, forceStop: flag.optional() }, (call, { forceStop }) => {
    const vm = call.vm("VM.PowerMgmt");
    if (vm.haState) return askHa(call, vm, "shutdown");
    return call.task("qmshutdown", vm.id, () =>
      haltUnlessLocked(call, vm, forceStop && !vm.guest ? "stop" : "shutdown"),
    );
  }),

  // The reboot task covers the shutdown alone. The host then starts the VM in a task of its own.
  route(`POST ${vmPath}/status/reboot`, { timeout }, (call) => {
    const { datacenter } = call;
    const vm = call.vm("VM.PowerMgmt");
    if (!vm.running) fail(`VM ${vm.id} not running`);
    return call.task("qmreboot", vm.id, async () => {
      await haltUnlessLocked(call, vm, "shutdown");
      call.task("qmstart", vm.id, (warn) => vm.exclusively(() => start(datacenter, vm, warn)));
    });
  }),

  route(`PUT ${vmPath}/cloudinit`, {}, (call) => {
    const vm = call.vm("VM.Config.Cloudinit");
    vm.checkEditable();
    vm.seed = buildSeed(call.datacenter, vm);
  }),

  route(`POST ${vmPath}/agent/ping`, {}, async (call) => {
    await guestWithAgent(call);
    return { result: {} };
  }),

  route(`GET ${vmPath}/agent/network-get-interfaces`, {}, async (call) => {
    const interfaces = await (await guestWithAgent(call)).interfaces();
    const result = interfaces.map(({ name, mac, addresses }) => ({
      name,
      "hardware-address": mac,
      "ip-addresses":
        addresses.length === 0
          ? undefined
          : addresses.map(({ address, prefix }) => ({
              "ip-address": address,
              "ip-address-type": isIPv4(address) ? "ipv4" : "ipv6",
              prefix,
            })),
    }));
    return { result };
  }),
];
