import { REGION, ZONE } from "../zones";
import { allMachines, planMachines } from "../plan";
import type { Problem } from "../problems";
import type { Settings } from "../schema";
import { FIRST_OWNER_ID } from "../volumes";

/** The autoscaler's clones take the ids that follow their template's. */
const ROOM_FOR_CLONES = 1_000_000;

export function* volumeRules(settings: Settings): Generator<Problem, void, void> {
  const { volumes, proxmox } = settings;
  if (!volumes) return;
  if (!proxmox) return yield { path: "volumes", reads: ["proxmox"], fix: "these are disks of Proxmox; remove it" };
  const machines = allMachines(planMachines(settings));
  const lastOfEachGroup = new Map(machines.toSorted((one, other) => one.vmId - other.vmId).map((it) => [it.path, it]));
  for (const { path, vmId, settings: own } of lastOfEachGroup.values()) {
    if (vmId >= FIRST_OWNER_ID - ROOM_FOR_CLONES) {
      const fix = `ids from ${FIRST_OWNER_ID - ROOM_FOR_CLONES} on are kept for the owners of volumes; start lower`;
      yield { path: `${path}.vmId`, value: vmId, fix };
    }
    for (const label of [ZONE, REGION].filter((key) => key in own.labels))
      yield { path: `${path}.labels`, fix: `the CSI plugin finds a node's host by ${label}; leave that to kubestead` };
  }
  yield* bareNameRules("volumes.endpoint", volumes.endpoint, proxmox.endpoint[0]!);
}

/** For an add-on that calls Proxmox from a pod. */
export function* bareNameRules(path: string, value: string | undefined, otherwise: string): Iterable<Problem> {
  const { hostname } = new URL(value ?? otherwise);
  const fix = `pods seldom resolve a bare name such as ${hostname}; give the host's address or full name`;
  if (!/[.:]/.test(hostname)) yield { path, value, warning: true, fix };
}
