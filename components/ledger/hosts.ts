// The ledger's decisions about hosts: which may be down, and where a new machine goes.
import { absentHostFix, type ObservedHost } from "../hypervisor/control";
import { place, type Placement } from "../settings/placement";
import type { LedgerState, Found } from "./state";

type Remembered = Partial<LedgerState> & Pick<LedgerState, "claims">;

/** Of the nodes and templates that earlier runs have asked for. */
function idsOf({ claims, placement = {} }: Remembered): number[] {
  const ofTemplates = Object.keys(placement).flatMap((key) => /^template-(\d+)$/.exec(key)?.[1] ?? []);
  return [...claims.map(({ vmId }) => vmId), ...ofTemplates.map(Number)];
}

function answers(name: string, hosts: ObservedHost[]): boolean {
  return hosts.some((host) => host.name === name && host.isUp);
}

export function placementOf(olds: Remembered, news: LedgerState, found: Found, hosts: ObservedHost[]): Placement {
  const ours = new Set(idsOf(olds));
  const givenOut = hosts.map(({ name, guests }): [string, number] => [
    name,
    guests.reduce((sum, { vmId, memory }) => sum + (ours.has(vmId) ? 0 : memory), 0),
  ]);
  const isStranded = ([key, host]: [string, string]): boolean =>
    news.awayHosts.includes(host) && found !== undefined && !found[key] && news.nodes.some((node) => node.key === key);
  const earlier = Object.entries(olds.placement ?? {}).filter((entry) => !isStranded(entry));
  const isAbsent = (name: string): boolean => hosts.length > 0 && !answers(name, hosts);
  return place(news.groups, Object.fromEntries(earlier), {
    outOfService: [...news.awayHosts, ...news.hosts.filter(isAbsent)],
    givenOut: Object.fromEntries(givenOut),
  });
}

/** One for each host that is down and should not be. A new stack hears it from the preflight, with all else. */
export function hostRefusals(
  olds: Remembered,
  { hosts: listed, awayHosts }: LedgerState,
  hosts: ObservedHost[],
): string[] {
  if (hosts.length === 0 || !olds.clusterId) return [];
  const members = hosts.filter(({ isMember }) => isMember).map(({ name }) => name);
  const ofListed = listed
    .filter((name) => !awayHosts.includes(name) && !answers(name, hosts))
    .map((name) => `proxmox.hosts has ${name}: ${absentHostFix(name, members)}`);

  const ours = idsOf(olds);
  const ofOthers = hosts.flatMap(({ name, isUp, guests }) => {
    const ids = guests.map(({ vmId }) => vmId).filter((id) => ours.includes(id));
    if (isUp || listed.includes(name) || ids.length === 0) return [];
    return (
      `${name} is down and not in proxmox.hosts, but Proxmox still lists this stack's VMs ${ids.join(", ")} there. ` +
      `If it is gone for good, run \`pvecm delnode ${name}\` and \`rm -r /etc/pve/nodes/${name}\` on another host. ` +
      "If it will come back, list it under both proxmox.hosts and maintenance.hosts"
    );
  });
  return [...ofListed, ...ofOthers];
}

/** A machine that has yet to be made, and has no other host to go to. */
export function homelessRefusals(
  olds: Remembered,
  { placement, awayHosts, nodes }: LedgerState,
  found: Found,
): string[] {
  return Object.entries(placement).flatMap(([key, host]) => {
    const node = nodes.find((it) => it.key === key);
    const isNew = node && found ? !found[key] : olds.placement?.[key] !== host;
    const fix = "take that host off maintenance.hosts first, or allow the machine another host";
    return isNew && awayHosts.includes(host)
      ? `${node?.name ?? key} would be made on ${host}, which is out of service; ${fix}`
      : [];
  });
}
