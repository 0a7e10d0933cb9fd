// The ledger's decisions about `maintenance.rebuild`.
import type { Build } from "../hypervisor/vm-notes";
import { isRaised, laterBuild } from "./machine-records";
import type { LedgerState, Found } from "./state";

/** Marks each machine whose number has been raised. One on a host that is out of service waits for that. */
export function withRebuilds(
  { nodes, machines, placement, awayHosts }: LedgerState,
  found: Found,
): LedgerState["machines"] {
  const due = nodes.flatMap(({ key, build }) => {
    const [record, machine] = [machines[key]!, found?.[key]];
    if (machine?.isUnprovisioned !== false || awayHosts.includes(record.host) || !isRaised(record.build, build))
      return [];
    const host = awayHosts.includes(placement[key]!) ? undefined : placement[key];
    return host ? [[key, { ...record, rebuild: { build: laterBuild(record.build, build), host } }] as const] : [];
  });
  return { ...machines, ...Object.fromEntries(due) };
}

export function rebuildRefusals({ nodes, machines }: LedgerState): string[] {
  const due = nodes.filter(({ key }) => machines[key]!.rebuild);
  const [server, other] = nodes.filter(({ isServer }) => isServer);
  if (other || !due.includes(server!)) return [];
  return [
    `maintenance.rebuild: ${server!.name} is the only server, and the cluster would go with it. To make it anew, run ` +
      "`kubestead backup now`, delete its VM, and set restoreFrom: latest. With no `backup`, download a snapshot and " +
      "give it as controlPlane.restore. Or add two servers first",
  ];
}

/**
 * A number that is put back is spent: machines have been made with it before. It rebuilds nothing, not even a machine
 * that was made while it was out of the file.
 */
export function withSpentNumbers(
  olds: Partial<LedgerState>,
  next: LedgerState,
  found: Found,
): [LedgerState["machines"], notes: string[]] {
  const asked = highestOf((olds.nodes ?? []).map(({ build }) => build));
  const made = highestOf(
    [...Object.values(olds.machines ?? {}), ...Object.values(found ?? {})].map(({ build }) => build),
  );
  const spent = Object.entries(highestOf(next.nodes.map(({ build }) => build))).filter(
    ([name, number]) => (asked[name] ?? number) < number && number <= (made[name] ?? 0),
  );
  const lifted = next.nodes.map(({ key, build }) => {
    const record = next.machines[key]!;
    const numbers = { ...record.build.numbers, ...Object.fromEntries(spent.filter(([name]) => name in build.numbers)) };
    return [key, { ...record, build: laterBuild(record.build, { ...record.build, numbers }) }] as const;
  });
  const notes = spent.map(
    ([name, number]) =>
      `maintenance.rebuild.${name} has been ${made[name]} before, so ${number} rebuilds nothing; give a higher number for that`,
  );
  return [{ ...next.machines, ...Object.fromEntries(lifted) }, notes];
}

function highestOf(builds: (Build | undefined)[]): Build["numbers"] {
  const all = builds.flatMap((build) => Object.entries(build?.numbers ?? {}));
  return Object.fromEntries(all.toSorted((one, other) => one[1] - other[1]));
}
