import type { MachinePlan } from "./plan";

/** Machines that should be spread out, and the hosts they may use. */
export interface Group {
  hosts: string[];
  members: string[];
  /** MiB for each. A template never runs, and takes none. */
  memory: number;
}

/** Host by machine key. */
export type Placement = Record<string, string>;

export interface HostFacts {
  /** Chosen only where a group has no other. */
  outOfService?: string[];
  /** MiB that each host has given to machines outside these groups. */
  givenOut?: Record<string, number>;
}

export function groupsOf({ servers, pools, templates }: MachinePlan): Group[] {
  return [servers, ...Object.values(pools), templates]
    .filter((machines) => machines.length > 0)
    .map((machines) => {
      const { hosts, role, settings } = machines[0]!;
      return { hosts, members: machines.map(({ key }) => key), memory: role === "template" ? 0 : settings.memory };
    });
}

/**
 * Leaves each machine on its host while that host is allowed. A new one goes where its group has the fewest,
 * and among those hosts to the one that has given out the least memory.
 */
export function place(groups: Group[], earlier: Placement, facts: HostFacts = {}): Placement {
  const placement: Placement = {};
  const givenOut = new Map(Object.entries(facts.givenOut ?? {}));
  function put(member: string, host: string, { memory }: Group): void {
    placement[member] = host;
    givenOut.set(host, (givenOut.get(host) ?? 0) + memory);
  }

  for (const group of groups)
    for (const member of group.members)
      if (group.hosts.includes(earlier[member]!)) put(member, earlier[member]!, group);

  for (const group of groups) {
    const fellows = (host: string): number => group.members.filter((member) => placement[member] === host).length;
    const isOut = (host: string): number => Number(facts.outOfService?.includes(host) ?? false);
    const memoryOf = (host: string): number => givenOut.get(host) ?? 0;
    // Each copy of a template is for a host of its own.
    const ranks = group.memory > 0 ? [isOut, fellows, memoryOf] : [fellows, isOut];
    const byRank = (one: string, other: string): number =>
      ranks.reduce((order, rank) => order || rank(one) - rank(other), 0);
    for (const member of group.members)
      if (!Object.hasOwn(placement, member)) put(member, group.hosts.toSorted(byRank)[0]!, group);
  }
  return placement;
}
