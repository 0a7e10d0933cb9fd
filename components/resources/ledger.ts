import * as pulumi from "@pulumi/pulumi";
import { inheritanceOf } from "../compat/inherited";
import { firstLegacy, type StoredLedger } from "../compat/ledger";
import type { HypervisorAccess } from "../hypervisor/access";
import type { MachineClaim } from "../hypervisor/control";
import { type MachineRecord, newRecord, type NodeClaim } from "../ledger/machine-records";
import { withoutRepeats } from "../ledger/next-ledger";
import { ledger } from "../providers/ledger";
import { DynamicResource } from "../pulumi/dynamic-resource";
import { RUN_ID } from "../pulumi/run-id";
import type { ChangeRule } from "../settings/change-rule";
import { groupSettings } from "../settings/group-settings";
import { imageLabel } from "../settings/image";
import { groupsOf, place, type Placement } from "../settings/placement";
import { fixedNodes, type MachinePlan, type PlannedMachine, rebuildKeysOf } from "../settings/plan";
import type { Settings } from "../settings/schema";

export interface LedgerArgs {
  changeRules: ChangeRule[];
  /** Absent from a ledger that keeps change rules alone. */
  machines?: { settings: Settings; plan: MachinePlan; access: pulumi.Output<HypervisorAccess> };
  restores?: boolean;
  rotates?: boolean;
}

/**
 * Remembers what is deployed, which a program cannot see, notices a machine that has gone or moved, and refuses at
 * preview an edit that would do harm.
 */
export class Ledger extends DynamicResource<StoredLedger> {
  /** Random, and stored before any VM exists. It marks our VMs and files. */
  declare readonly clusterId: pulumi.Output<string>;
  /** Milliseconds since 1970. */
  declare readonly bornAt: pulumi.Output<number>;
  declare readonly reviewedIn: pulumi.Output<string>;
  declare readonly placement: pulumi.Output<Placement>;
  declare readonly wasRestored: pulumi.Output<boolean>;
  declare readonly siteLosses: pulumi.Output<number>;
  declare readonly hasRotated: pulumi.Output<boolean>;
  declare readonly endpoint: pulumi.Output<string>;
  declare readonly patch: pulumi.Output<string>;
  declare readonly claims: pulumi.Output<MachineClaim[]>;
  declare readonly machines: pulumi.Output<Record<string, MachineRecord>>;

  constructor(name: string, args: LedgerArgs, opts: pulumi.CustomResourceOptions) {
    const { changeRules, machines, restores = false, rotates = false } = args;
    const groups = machines ? groupsOf(machines.plan) : [];
    const planned = machines ? fixedNodes(machines.plan) : [];
    const nodes = planned.map((node) => claimOf(node, machines!.settings));
    const { proxmox, maintenance } = machines?.settings ?? {};
    const placement = place(groups, {}, { outOfService: maintenance?.hosts });
    // The provider overwrites these first guesses with what it remembers.
    const guesses = {
      placement,
      clusterId: "00000000",
      bornAt: 0,
      siteLosses: 0,
      reviewedIn: "",
      endpoint: "",
      claims: withoutRepeats(nodes),
      machines: Object.fromEntries(nodes.map(({ key, build }) => [key, newRecord(placement[key]!, build, "00000000")])),
    };
    const entries = {
      ...firstLegacy(machines && inheritanceOf(machines.settings)),
      runId: RUN_ID,
      facts: changeRules,
      groups,
      nodes,
      access: machines?.access,
      hosts: proxmox?.hosts ?? [],
      awayHosts: maintenance?.hosts ?? [],
      patch: maintenance?.patch ?? "",
      wasRestored: restores,
      hasRotated: rotates,
      ...guesses,
    };
    super(ledger, name, entries, pulumi.mergeOptions(opts, { additionalSecretOutputs: ["access"] }));
  }
}

export function claimOf(node: PlannedMachine, settings: Settings): NodeClaim {
  const { key, name, vmId, role } = node;
  const { image, maintenance } = groupSettings(settings, node);
  const given = new Map(Object.entries(maintenance.rebuild));
  const numbers = Object.fromEntries(rebuildKeysOf(node).map((it) => [it, given.get(it) ?? 0]));
  return { key, name, vmId, isServer: role === "server", build: { image: imageLabel(image), numbers } };
}
