import type * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "../pulumi/dynamic-resource";
import { type Inherited, NOTHING_INHERITED } from "../settings/inherited";
import { groupsOf, place, type Placement } from "../settings/placement";
import type { Plan } from "../settings/plan";
import type { ChangeRule } from "./change-rules";
import { type Entries, ledger, STATE_FORMAT } from "./ledger-provider";

export interface LedgerArgs {
  changeRules: ChangeRule[];
  plan: Plan;
  restores?: boolean;
  inheritable?: Inherited;
}

/** Remembers what is deployed, which a program cannot see, and refuses at preview an edit that would harm it. */
export class Ledger extends DynamicResource<Entries> {
  /** Random, and stored before any VM exists. It marks our VMs and files. */
  declare readonly clusterId: pulumi.Output<string>;
  /** Milliseconds since 1970. */
  declare readonly bornAt: pulumi.Output<number>;
  declare readonly placement: pulumi.Output<Placement>;
  declare readonly wasRestored: pulumi.Output<boolean>;
  /** Unset in `destroy --run-program` on format 1, which updates nothing. */
  declare readonly inherited: pulumi.Output<Inherited | undefined>;

  constructor(name: string, args: LedgerArgs, opts: pulumi.CustomResourceOptions) {
    const { changeRules, plan, restores = false, inheritable = NOTHING_INHERITED } = args;
    const groups = groupsOf(plan);
    // The provider overwrites these first guesses with what it remembers.
    const guesses = { placement: place(groups, {}), clusterId: "00000000", bornAt: 0, inherited: NOTHING_INHERITED };
    const entries: Entries = {
      format: STATE_FORMAT,
      facts: changeRules,
      groups,
      inheritable,
      wasRestored: restores,
      ...guesses,
    };
    super("Ledger", ledger, name, entries, opts);
  }
}
