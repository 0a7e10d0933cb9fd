// What the ledger holds.
import type { HypervisorAccess } from "../hypervisor/access";
import type { MachineClaim, ObservedMachine } from "../hypervisor/control";
import type { ChangeRule } from "../settings/change-rule";
import type { Inherited } from "../settings/inherited";
import type { Group, Placement } from "../settings/placement";
import type { MachineRecord, NodeClaim } from "./machine-records";

/** Raise it when older code would misread what this code leaves in state or on a node. Format 1 recorded no number. */
export const STATE_FORMAT = 4;

export interface Entries {
  format: number;
  inherited: Inherited;
  /** Becomes `inherited` in the run that finds an earlier format. */
  inheritable: Inherited;
  /** The change rules with their values, under the key that state has always had. */
  facts: ChangeRule[];
  groups: Group[];
  placement: Placement;
  clusterId: string;
  bornAt: number;
  /** Set for good by the first restore: from then on, nothing starts an empty cluster. */
  wasRestored: boolean;
  /** Set for good by the first new agent token, after which the one that the cluster began with is outdated. */
  hasRotated: boolean;
  /** True for a stack from before format 3, whose state may hold scripts that run when they are dropped. */
  hadDeleteScripts: boolean;
  access?: HypervisorAccess;
  /** The one of `proxmox.endpoint` that last answered. */
  endpoint: string;
  /** `proxmox.hosts`, and `maintenance.hosts`. */
  hosts: string[];
  awayHosts: string[];
  /** As in `Retention`. */
  unretainedOn: string[];
  /** The last value of `maintenance.patch`, so that removing it replaces no autoscaled node. */
  patch: string;
  nodes: NodeClaim[];
  /** Those of `nodes`, and of every machine that is still there. */
  claims: MachineClaim[];
  machines: Record<string, MachineRecord>;
  reviewedAt: number;
}

/** By key. Absent when the hypervisor could not be asked, and then every machine counts as live. */
export type Found = Record<string, ObservedMachine> | undefined;
