import { fixedNodes, planMachines, rebuildKeysOf } from "../plan";
import type { Problem } from "../problems";
import type { Settings } from "../schema";
import { didYouMean } from "../suggestions";

export function* maintenanceRules(settings: Settings): Iterable<Problem> {
  yield* hostRules(settings);
  if (Object.keys(settings.maintenance.rebuild).length > 0) yield* rebuildRules(settings);
}

function* hostRules({ maintenance: { hosts }, proxmox }: Settings): Iterable<Problem> {
  const about = { path: "maintenance.hosts", value: hosts, reads: ["proxmox"] };
  if (hosts.length === 0) return;
  if (!proxmox) yield { ...about, fix: "only Proxmox hosts can be taken out of service; remove it" };
  else if (hosts.some((host) => !proxmox.hosts.includes(host))) {
    const choice = `choose out of proxmox.hosts: ${proxmox.hosts.join(", ")}`;
    yield { ...about, fix: `${choice}. A host that is gone for good comes off both lists` };
  }
}

function* rebuildRules(settings: Settings): Iterable<Problem> {
  const nodes = fixedNodes(planMachines(settings));
  const pools = Object.entries(settings.workers).flatMap(([pool, { remove }]) => [pool, ...remove]);
  const known = [...nodes.flatMap(rebuildKeysOf), ...pools, "controlPlane"];
  for (const [key, number] of Object.entries(settings.maintenance.rebuild)) {
    const about = { path: `maintenance.rebuild.${key}`, reads: ["name", "controlPlane", "workers"] };
    if (!known.includes(key)) {
      const meant = didYouMean(key, known);
      const remedy = meant ? `did you mean ${meant}?` : "give a node's name, a pool's name or controlPlane";
      yield { ...about, fix: `there is no such node or pool; ${remedy}` };
    }
    // That playbook's inventory must be known before the run, and a new machine's lease is not.
    const isLeased = nodes.some((node) => !node.address && rebuildKeysOf(node).includes(key));
    if (number > 0 && isLeased && settings.ansible?.when === "beforeInstall")
      yield { ...about, fix: "with ansible.when: beforeInstall, a node on DHCP is rebuilt by deleting its VM" };
  }
}
