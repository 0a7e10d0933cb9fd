// A node of state format 1 or 2 has no record of the settings that it has taken, but one digest of them all.
import type { NodeReport, Observation, WantedNode } from "../plan/situation";

/** Further fields of a wanted node. */
export interface FormerNode {
  /** That digest, and the one of its files, for today's settings. */
  former: { disruption: string; files: string };
  /** What it gets only at its next restart. */
  mends: string[];
}

export function upgradeReport(report: NodeReport, node: WantedNode, { machines, cluster }: Observation): NodeReport {
  const { identity, rebuild } = machines[node.key]!;
  if (report.applied || identity || rebuild) return report;
  const { former, mends } = node as WantedNode & FormerNode;
  // Format 1 kept it on the Node.
  const { annotations } = cluster?.nodes.find(({ name }) => name === node.name) ?? report.ownNode ?? {};
  const isAsBefore = (report.disruption ?? annotations?.["kubestead.io/disruption"]) === former.disruption;
  const unrecorded = {
    inPlace: ["this release of kubestead"],
    restart: isAsBefore || report.files === former.files ? [] : ["configuration"],
    isHardwareEdited: !isAsBefore,
    pendingFixes: mends,
  };
  return { ...report, unrecorded };
}
