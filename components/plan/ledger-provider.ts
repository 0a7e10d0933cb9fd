import { isDeepStrictEqual } from "node:util";
import { controlOf } from "../hypervisor/access";
import type { ObservedHost, ObservedMachine } from "../hypervisor/control";
import { warn } from "../pulumi/engine";
import { failures, hasUnknowns, plain, type Provider } from "../pulumi/provider-values";
import { type Entries, type Found, STATE_FORMAT } from "./entries";
import { earlierClaims, replaceableServers, review, withoutRepeats } from "./review";
import { thisRun } from "./this-run";

interface Look {
  found?: Found;
  hosts?: ObservedHost[];
  endpoint?: string;
}

async function look(olds: Partial<Entries>, { access, nodes }: Entries): Promise<Look> {
  if (!access || hasUnknowns(access)) return {};
  const control = controlOf(access, olds.clusterId ?? "");
  const claims = withoutRepeats([...earlierClaims(olds), ...nodes]);
  const answers = Promise.all([
    olds.clusterId ? control.observe(claims) : {},
    control.hosts?.observe(),
    control.hosts?.endpoint(),
  ]).then(([found, hosts, endpoint]: [Found, ObservedHost[]?, string?]) => {
    // On a host that is down, an id which no earlier run has asked for is someone else's.
    const isOurs = ({ isOutOfReach, key, vmId }: ObservedMachine): boolean =>
      !isOutOfReach || earlierClaims(olds).some((claim) => claim.key === key && claim.vmId === vmId);
    return { found: Object.fromEntries(Object.entries(found!).filter(([, it]) => isOurs(it))), hosts, endpoint };
  });
  // Later checks say better what is wrong. But a stack of an earlier format has its machines' identities yet to learn.
  return olds.clusterId && !olds.machines ? answers : answers.catch(() => (olds.clusterId ? {} : { found: {} }));
}

/** What the program reads from the ledger, but for what holds in one run only. */
function lasting(entries: Entries, { nodes }: Entries): unknown {
  const {
    format,
    inherited,
    placement,
    wasRestored,
    hasRotated,
    endpoint,
    patch,
    unretainedOn,
    machines = {},
  } = entries;
  const records = nodes.map(({ key }) => {
    const record = machines[key]?.successor ?? machines[key];
    return [record?.identity, record?.host, record?.hasMoved];
  });
  return [format, inherited, placement, wasRestored, hasRotated, endpoint, patch, unretainedOn, records];
}

function includesAll<Item>(olds: Item[] = [], news: Item[]): boolean {
  const known = new Set(olds.map((item) => JSON.stringify(item)));
  return news.every((item) => known.has(JSON.stringify(item)));
}

/** What `check` returns is stored even when nothing has changed, and is known in a preview: so the ledger remembers. */
export const ledger: Provider<Entries> = {
  kind: "Ledger",
  async check(olds, news) {
    if (olds.format > STATE_FORMAT) {
      const reason =
        `this stack's state has format ${olds.format}, and this kubestead reads formats up to ${STATE_FORMAT}: ` +
        "a newer release has run it; upgrade kubestead";
      return { inputs: news, failures: failures([reason]) };
    }
    const seen = await look(olds, news).catch((error: Error) => error);
    if (seen instanceof Error) return { inputs: news, failures: failures([seen.message]) };

    const { found, hosts, endpoint = "" } = seen;
    const { entries, refusals, notes } = review(olds, { ...news, endpoint }, found, hosts);
    for (const note of notes) await warn(note);
    if (found) {
      Object.assign(thisRun(entries.clusterId), {
        present: Object.fromEntries(Object.keys(found).map((key) => [key, entries.machines[key]?.identity])),
        replaceable: replaceableServers(olds, entries, found, news.wasRestored),
      });
    }
    return { inputs: plain(entries), failures: failures(refusals) };
  },
  diff(_id, olds, news) {
    const isSame =
      isDeepStrictEqual(lasting(olds, news), lasting(news, news)) &&
      includesAll(olds.claims, news.claims ?? []) &&
      includesAll(
        olds.facts,
        news.facts.filter(({ rule }) => rule !== "firstBoot"),
      ) &&
      // A refresh hands over the stored inputs, whose machines have been made.
      (olds.reviewedAt === news.reviewedAt || !news.nodes.some(({ key }) => news.machines[key]?.isRemade));
    return Promise.resolve({ changes: !isSame });
  },
  create: (entries) => Promise.resolve({ id: "ledger", outs: entries }),
  update: (_id, _olds, entries) => Promise.resolve({ outs: entries }),
};
