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
  const pools = Object.entries(settings.workers).flatMap(([pool, { remove }]) => [pool, ...remove]);
  const known = [...fixedNodes(planMachines(settings)).flatMap(rebuildKeysOf), ...pools, "controlPlane"];
  for (const key of Object.keys(settings.maintenance.rebuild).filter((it) => !known.includes(it))) {
    const meant = didYouMean(key, known);
    const remedy = meant ? `did you mean ${meant}?` : "give a node's name, a pool's name or controlPlane";
    const about = { path: `maintenance.rebuild.${key}`, reads: ["name", "controlPlane", "workers"] };
    yield { ...about, fix: `there is no such node or pool; ${remedy}` };
  }
}
