import { isDeepStrictEqual } from "node:util";
import { allowancesOf } from "../compat/inherited";
import {
  claimsIn,
  formatRefusal,
  isLegacyAsStored,
  lacksRecords,
  nextLegacy,
  type StoredLedger,
  takeoverRefusals,
  upgradeLedger,
} from "../compat/ledger";
import { controlOf } from "../hypervisor/access";
import type { ObservedHost, ObservedMachine } from "../hypervisor/control";
import { recentMachines } from "../hypervisor/recent";
import { replaceableServers, nextLedger, withoutRepeats } from "../ledger/next-ledger";
import type { LedgerState, Found } from "../ledger/state";
import { warn } from "../pulumi/engine";
import { failures, hasUnknowns, plain, type Provider } from "../pulumi/provider-values";
import { thisRun } from "../rollout/this-run";
import type { ChangeRule } from "../settings/change-rule";

interface Look {
  found?: Found;
  hosts?: ObservedHost[];
  endpoint?: string;
}

async function look(olds: Partial<LedgerState>, { access, nodes }: LedgerState): Promise<Look> {
  if (!access || hasUnknowns(access)) return {};
  const control = controlOf(access, olds.clusterId ?? "");
  const claims = withoutRepeats([...claimsIn(olds), ...nodes]);
  const answers = Promise.all([
    olds.clusterId ? control.observe(claims) : {},
    control.hosts?.observe(),
    control.hosts?.endpoint(),
  ]).then(([found, hosts, endpoint]: [Found, ObservedHost[]?, string?]) => {
    // On a host that is down, an id which no earlier run has asked for is someone else's.
    const isOurs = ({ isOutOfReach, key, vmId }: ObservedMachine): boolean =>
      !isOutOfReach || claimsIn(olds).some((claim) => claim.key === key && claim.vmId === vmId);
    return { found: Object.fromEntries(Object.entries(found!).filter(([, it]) => isOurs(it))), hosts, endpoint };
  });
  // Later checks say better what is wrong.
  return lacksRecords(olds) ? answers : answers.catch(() => (olds.clusterId ? {} : { found: {} }));
}

/** What the program reads from the ledger, but for what holds in one run only. */
function lasting(entries: LedgerState, { nodes }: LedgerState): unknown {
  const { placement, wasRestored, hasRotated, endpoint, patch, siteLosses = 0, machines = {} } = entries;
  const records = nodes.map(({ key }) => {
    const record = machines[key];
    return [record?.identity, record?.host, record?.hasMoved, record?.contact];
  });
  return [placement, wasRestored, hasRotated, endpoint, patch, siteLosses, records];
}

function includesAll<Item>(olds: Item[] = [], news: Item[]): boolean {
  const known = new Set(olds.map((item) => JSON.stringify(item)));
  return news.every((item) => known.has(JSON.stringify(item)));
}

/** What `check` returns is stored even when nothing has changed, and is known in a preview: so the ledger remembers. */
export const ledger: Provider<StoredLedger> = {
  kind: "Ledger",
  async check(olds, news) {
    const tooNew = formatRefusal(olds);
    if (tooNew) return { inputs: news, failures: failures([tooNew]) };
    const seen = await look(olds, news).catch((error: Error) => error);
    if (seen instanceof Error) return { inputs: news, failures: failures([seen.message]) };

    const { found, hosts, endpoint = "" } = seen;
    const [earlier, legacy] = [upgradeLedger(olds, news, found), nextLegacy(olds, news)];
    const { entries, refusals, notes } = nextLedger(
      earlier,
      { ...news, facts: news.facts as ChangeRule[], endpoint },
      found,
      hosts,
      allowancesOf(legacy.inherited),
    );
    for (const note of notes) await warn(note);
    if (found) {
      if (news.access) recentMachines.keep(entries.clusterId, found);
      Object.assign(thisRun(entries.clusterId), {
        present: Object.fromEntries(Object.keys(found).map((key) => [key, entries.machines[key]?.identity])),
        replaceable: replaceableServers(earlier, entries, found, news.wasRestored),
      });
    }
    return {
      inputs: plain({ ...entries, ...legacy }),
      failures: failures([...refusals, ...takeoverRefusals(olds, entries)]),
    };
  },
  diff(_id, olds, news) {
    const isSame =
      isLegacyAsStored(olds, news) &&
      isDeepStrictEqual(lasting(olds, news), lasting(news, news)) &&
      includesAll(olds.claims, news.claims ?? []) &&
      includesAll(
        olds.facts,
        news.facts.filter(({ rule }) => rule !== "firstBoot"),
      ) &&
      // A refresh hands over the stored inputs, whose machines have been made.
      (olds.reviewedIn === news.reviewedIn || !Object.values(news.machines).some((it) => it.isRemade || it.rebuild));
    return Promise.resolve({ changes: !isSame });
  },
  create: (entries) => Promise.resolve({ id: "ledger", outs: entries }),
  update: (_id, _olds, entries) => Promise.resolve({ outs: entries }),
};
