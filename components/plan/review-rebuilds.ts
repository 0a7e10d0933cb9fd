// The ledger's decisions about `maintenance.rebuild`.
import type { Entries, Found } from "./entries";
import { isRaised, withSuccessor } from "./machine-records";

/** Gives a successor to each machine that is due. One on a host that is out of service waits for that. */
export function withSuccessors({ nodes, machines, placement, awayHosts }: Entries, found: Found): Entries["machines"] {
  const due = nodes.flatMap(({ key, build }) => {
    const [record, machine] = [machines[key]!, found?.[key]];
    if (machine?.isBlank !== false || awayHosts.includes(record.host) || !isRaised(record.build, build)) return [];
    const host = awayHosts.includes(placement[key]!) ? undefined : placement[key];
    return host ? [[key, withSuccessor(record, machine, host, build)] as const] : [];
  });
  return { ...machines, ...Object.fromEntries(due) };
}

export function rebuildRefusals(olds: Partial<Entries>, { nodes, machines }: Entries): string[] {
  const due = nodes.filter(({ key }) => machines[key]!.successor);
  if (due.length > 0 && !olds.machines)
    return ["maintenance.rebuild: this stack's state has an earlier format; run `pulumi up` once without it"];
  const [server, other] = nodes.filter(({ isServer }) => isServer);
  if (other || !due.includes(server!)) return [];
  return [
    `maintenance.rebuild: ${server!.name} is the only server, and the cluster would go with it. To make it anew, run ` +
      "`kubestead snapshot save` and `kubestead snapshot download`, delete its VM, and give that file as " +
      "controlPlane.restore (with kubeadm, see docs/kubeadm.md). Or add two servers first",
  ];
}

/** For a number that has been raised, but not past what its machines were made with. */
export function spentNumbers(olds: Partial<Entries>, { nodes, machines }: Entries): string[] {
  const notes = nodes.flatMap(({ key, build }) =>
    Object.entries(build.numbers).flatMap(([name, number]) => {
      const before = olds.nodes?.find((node) => node.key === key)?.build.numbers[name] ?? number;
      const made = machines[key]!.build.numbers[name] ?? 0;
      const isSpent = before < number && number <= made && !machines[key]!.isRemade;
      return isSpent
        ? `maintenance.rebuild.${name} has been ${made} before, so ${number} rebuilds nothing; give a higher number for that`
        : [];
    }),
  );
  return [...new Set(notes)];
}
