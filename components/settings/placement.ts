import type { Plan } from "./plan";

/** Machines that should be spread out, and the hosts they may use. */
export interface Group {
  hosts: string[];
  members: string[];
}

/** Host by machine key. */
export type Placement = Record<string, string>;

export function groupsOf({ servers, pools, templates }: Plan): Group[] {
  return [servers, ...Object.values(pools), templates]
    .filter((machines) => machines.length > 0)
    .map((machines) => ({ hosts: machines[0]!.hosts, members: machines.map(({ key }) => key) }));
}

/** Leaves each machine on its host while that host is allowed, and puts a new one where its group has the fewest. */
export function place(groups: Group[], earlier: Placement): Placement {
  const placement: Placement = {};
  for (const { hosts, members } of groups) {
    const load = hosts.map(() => 0);
    const staying = members.filter((member) => hosts.includes(earlier[member]!));
    for (const member of new Set([...staying, ...members])) {
      const index = staying.includes(member) ? hosts.indexOf(earlier[member]!) : load.indexOf(Math.min(...load));
      placement[member] = hosts[index]!;
      load[index]!++;
    }
  }
  return placement;
}
