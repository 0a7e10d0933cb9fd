import type * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "./dynamic-resource";
import { type Entries, ledger } from "./ledger-provider";
import type { Fact } from "./settings/facts";
import { place, type Placement } from "./settings/placement";
import type { Plan } from "./settings/plan";

export interface LedgerArgs {
  facts: Fact[];
  plan: Plan;
  restores?: boolean;
}

/** Remembers what is deployed, which a program cannot see, and refuses at preview an edit that would harm it. */
export class Ledger extends DynamicResource<Entries> {
  /** Random, and stored before any VM exists. It marks our VMs and files. */
  declare readonly clusterId: pulumi.Output<string>;
  /** Milliseconds since 1970. */
  declare readonly bornAt: pulumi.Output<number>;
  declare readonly placement: pulumi.Output<Placement>;
  declare readonly wasRestored: pulumi.Output<boolean>;

  constructor(name: string, { facts, plan, restores = false }: LedgerArgs, opts: pulumi.CustomResourceOptions) {
    const groups = [plan.servers, ...Object.values(plan.pools), plan.templates]
      .filter((machines) => machines.length > 0)
      .map((machines) => ({ hosts: machines[0]!.hosts, members: machines.map(({ key }) => key) }));
    // The provider overwrites these first guesses with what it remembers.
    const guesses = { placement: place(groups, {}), clusterId: "00000000", bornAt: 0 };
    const entries: Entries = { facts, groups, wasRestored: restores, ...guesses };
    super("Ledger", ledger, name, entries, opts);
  }
}
