// What the program reads from a ledger. `destroy --run-program` updates nothing, so there it may have any format.
import * as pulumi from "@pulumi/pulumi";
import type { Birth } from "../distribution/contract";
import type { Retention } from "../hypervisor/hypervisor";
import type { LedgerState } from "../ledger/state";
import { unlessAbsent } from "../pulumi/declare-late";
import type { Allowances } from "../settings/allowances";
import type { Settings } from "../settings/schema";
import { allowancesOf, birthOf, inheritanceOf, type Inherited } from "./inherited";
import { type StoredLedger, upgradeRecords } from "./ledger";

export interface Remembered {
  /** Absent until an `up` has brought state to a format that has them. */
  records: pulumi.Output<Pick<LedgerState, "machines" | "reviewedIn"> | undefined>;
  retention: pulumi.Output<Retention>;
  allowances: pulumi.Output<Allowances>;
  birth: pulumi.Output<Birth>;
  /** These two are for this folder alone. */
  inherited: pulumi.Output<Inherited>;
  hadDeleteScripts: pulumi.Output<boolean | undefined>;
}

export function readLedger(resource: pulumi.Resource, settings: Settings): Remembered {
  const ledger = resource as unknown as { [Key in keyof StoredLedger]: pulumi.Output<StoredLedger[Key]> };
  const [reviewedAt, reviewedIn] = [unlessAbsent(ledger.reviewedAt), unlessAbsent(ledger.reviewedIn)];
  // Outside a preview, Pulumi fills an output that state lacks with the input: the ledger's first guess.
  const records = pulumi
    .all([ledger.bornAt, reviewedAt, reviewedIn, unlessAbsent(ledger.machines)])
    .apply(([bornAt, at, run = "", machines = {}]) =>
      bornAt && !at && !run ? undefined : { machines: upgradeRecords(machines), reviewedIn: run },
    );
  const inherited = pulumi
    .all([ledger.inherited, records])
    .apply(([stored, known]) => ({ ...inheritanceOf(settings), ...(known && stored) }));
  return {
    records,
    retention: pulumi
      .all([records, unlessAbsent(ledger.unretainedOn)])
      .apply(([known, unretainedOn = []]) => ({ isRetained: known !== undefined, unretainedOn })),
    allowances: inherited.apply(allowancesOf),
    birth: pulumi.all([ledger.clusterId, inherited]).apply((known) => birthOf(...known)),
    inherited,
    hadDeleteScripts: unlessAbsent(ledger.hadDeleteScripts),
  };
}
