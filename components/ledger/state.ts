// What the ledger holds.
import type { HypervisorAccess } from "../hypervisor/access";
import type { MachineClaim, ObservedMachine } from "../hypervisor/control";
import type { ChangeRule } from "../settings/change-rule";
import type { Group, Placement } from "../settings/placement";
import type { MachineRecord, NodeClaim } from "./machine-records";

/** Only a refusal needs the words, and it takes today's. */
export type StoredRule = Pick<ChangeRule, "key" | "value" | "rule">;

export interface LedgerState {
  /** The change rules with their values, under the key that state has always had. */
  facts: StoredRule[];
  groups: Group[];
  placement: Placement;
  clusterId: string;
  bornAt: number;
  /** Set for good once the settings ask for a recovery, since the stack then has that to remember. */
  wasRestored: boolean;
  /** How often a restore has found no server left. Their hosts may be new, so the files and logins are made again. */
  siteLosses: number;
  /** Set for good by the first new agent token, after which the one that the cluster began with is outdated. */
  hasRotated: boolean;
  access?: HypervisorAccess;
  /** The one of `proxmox.endpoint` that last answered. */
  endpoint: string;
  /** `proxmox.hosts`, and `maintenance.hosts`. */
  hosts: string[];
  awayHosts: string[];
  /** The last value of `maintenance.patch`, so that removing it replaces no autoscaled node. */
  patch: string;
  nodes: NodeClaim[];
  /** Those of `nodes`, and of every machine that is still there. */
  claims: MachineClaim[];
  machines: Record<string, MachineRecord>;
  /** The id of the run that asks, and of the one whose review this is. Pulumi fills a missing output with the input. */
  runId: string;
  reviewedIn: string;
}

/** By key. Absent when the hypervisor could not be asked, and then every machine counts as live. */
export type Found = Record<string, ObservedMachine> | undefined;
