import { expect } from "chai";
import { allowancesOf, inheritanceOf } from "../../components/compat/inherited";
import {
  firstLegacy,
  nextLegacy,
  STATE_FORMAT,
  type StoredLedger,
  upgradeLedger,
} from "../../components/compat/ledger";
import { rolledOutChangeRules, standingChangeRules } from "../../components/ledger/change-rules";
import type { LedgerState, Found } from "../../components/ledger/state";
import { claimOf } from "../../components/resources/ledger";
import { ledger } from "../../components/providers/ledger";
import { replaceableServers, nextLedger } from "../../components/ledger/next-ledger";
import { groupsOf } from "../../components/settings/placement";
import { fixedNodes, planMachines } from "../../components/settings/plan";
import { accepted } from "./settings/check";

type Edits = Record<string, unknown>;

function entries(edits: Edits): StoredLedger {
  const settings = accepted({ "workers.general": { count: 2, address: "192.168.100.20" }, ...edits });
  const plan = planMachines(settings);
  return {
    ...firstLegacy(inheritanceOf(settings)),
    facts: [...standingChangeRules(settings, plan), ...rolledOutChangeRules(settings)],
    groups: groupsOf({ ...plan, templates: [] }),
    nodes: fixedNodes(plan).map((node) => claimOf(node, settings)),
    ...{ hosts: settings.proxmox!.hosts, awayHosts: settings.maintenance.hosts },
    ...{ endpoint: "", patch: settings.maintenance.patch ?? "" },
    ...{ placement: {}, claims: [], machines: {}, clusterId: "", bornAt: 0, runId: "", reviewedIn: "" },
    ...{ wasRestored: false, hasRotated: false },
  };
}

const born = (edits: Edits = {}) => nextLedger({}, entries(edits), {}).entries;

/** The machines of a ledger, as found in service. `changes` are laid over them by key, and undefined takes one away. */
function machinesOf({ nodes, machines }: LedgerState, changes: Record<string, object | undefined> = {}): Found {
  const found = nodes
    .filter(({ key }) => !(key in changes) || changes[key])
    .map(({ key, name, vmId }) => {
      const { identity, host } = machines[key];
      return [
        key,
        { key, name, vmId, identity, host, isUnprovisioned: false, hardwareId: `MAC of ${key}`, ...changes[key] },
      ];
    });
  return Object.fromEntries(found);
}

function edit(before: Edits, after: Edits, changes = {}) {
  const olds = born(before);
  return { olds, ...nextLedger(olds, entries({ ...before, ...after }), machinesOf(olds, changes)) };
}

const three = { "controlPlane.count": 3 };
const release = (version: string) => ({ "kubernetes.version": version });

const ALLOWED: [what: string, before: Edits, after: Edits][] = [
  ["no edit", {}, {}],
  ["more servers", {}, three],
  ["fewer workers", {}, { "workers.general.count": 1 }],
  ["a larger disk and less memory", {}, { "controlPlane.disk": 64, "controlPlane.memory": "2G" }],
  ["the next minor version", release("v1.35.9+k3s2"), release("v1.36.0")],
  ["a two-digit patch release", release("v1.36.9"), release("v1.36.10")],
  ["a rebuild of the same release", {}, release("v1.36.4+k3s2")],
  ["the next SSH key, beside a removal", {}, { "rotate.sshKey": 1, "workers.general.count": 1 }],
];

const REFUSED: [before: Edits, after: Edits, message: string][] = [
  [{}, release("v1.36.3"), "kubernetes.version would go from v1.36.4 to v1.36.3"],
  [{}, release("v1.38.0"), "one minor version at a time"],
  [release("v1.36.4+k3s2"), release("v1.36.4"), "cannot be downgraded"],
  [{}, { "workers.general.disk": 16 }, "workers.general.disk would go from 32 to 16"],
  [{}, { "controlPlane.address": "192.168.100.50" }, "controlPlane.address would go from 192.168.100.10"],
  [{}, { "controlPlane.vmId": 9100 }, "controlPlane.vmId would go from 9000 to 9100"],
  [{}, { "kubernetes.podCidr": "10.50.0.0/16" }, "kubernetes.podCidr would go from"],
  [{}, { name: "other" }, "name would go from london-a to other"],
  [{}, { workers: { other: { address: "192.168.100.20" } } }, "192.168.100.20 is still held"],
  [{}, { "rotate.sshKey": 2 }, "by one at a time"],
];

describe("the ledger's review of settings", () => {
  for (const [what, before, after] of ALLOWED) {
    it(`allows ${what}`, () => expect(edit(before, after).refusals).to.deep.equal([]));
  }

  for (const [before, after, message] of REFUSED) {
    it(`refuses ${JSON.stringify(after)}`, () => expect(edit(before, after).refusals.join()).to.include(message));
  }

  it("gives a pool's refusal once, not once per worker", () => {
    expect(edit({}, { "workers.general.disk": 16 }).refusals).to.have.length(1);
  });

  it("lets disks go back to what the machine was made with, and a further one be corrected", () => {
    const grown = edit({}, { "workers.general.disk": 3200, "workers.general.extraDisks": [{ size: 3200 }] }).entries;
    for (const back of [{}, { "workers.general.extraDisks": [{ size: 32 }] }])
      expect(nextLedger(grown, entries(back), machinesOf(grown)).refusals).to.eql([]);
  });

  it("keeps the address of a node whose removal has failed", () => {
    const { olds, entries: failed } = edit({}, { "workers.general.count": 1 });
    const other = entries({ "workers.general.count": 1, "workers.other": { address: "192.168.100.21" } });
    expect(nextLedger(failed, other, machinesOf(olds)).refusals.join()).to.include("192.168.100.21 is still held");
    expect(nextLedger(failed, other, machinesOf(failed)).refusals).to.eql([]);
  });

  it("notes an edit that only new machines will see", () => {
    const { refusals, notes } = edit({}, { "network.dns": "9.9.9.9" });
    expect(refusals).to.deep.equal([]);
    expect(notes.join()).to.include("network.dns would go from unset to 9.9.9.9");
  });

  it("refuses a format newer than its own", async () => {
    const { failures } = await ledger.check!({ ...born(), format: STATE_FORMAT + 1 }, entries({}));
    expect(failures![0].reason).to.include("upgrade kubestead");
  });

  it("remembers what a stack had as it left format 1, and lets only such a stack take its saved token", () => {
    const { format, inherited, inheritable, ...released } = born();
    const takenOver = { ...released, ...nextLegacy(released, entries({ "kubernetes.apiAddress": "192.168.100.2" })) };
    const later = entries({ "controlPlane.serverToken": "saved" });
    const allowances = allowancesOf(nextLegacy(takenOver, later).inherited);
    expect(allowances).to.include({ savedServerToken: true, apiAddress: "192.168.100.2" });
    expect(nextLedger(takenOver, later, undefined, [], allowances).refusals).to.eql([]);
    expect(edit({}, { "controlPlane.serverToken": "saved" }).refusals.join()).to.include("encrypts the cluster's data");
  });

  it("draws a cluster's id once, and remembers it, its birth, a restore and each machine's host", () => {
    const first = nextLedger({}, { ...entries({}), wasRestored: true }).entries;
    expect(first.clusterId).to.match(/^[0-9a-f]{8}$/);
    expect(born().clusterId).not.to.equal(first.clusterId);

    const wider = { "proxmox.hosts": ["london-b", "london-a"], "workers.general.count": 3 };
    const later = nextLedger({ ...first, bornAt: 5 }, entries(wider)).entries;
    expect(later).to.include({ clusterId: first.clusterId, bornAt: 5, wasRestored: true });
    expect(later.placement).to.deep.equal({ ...first.placement, "general-2": "london-b" });
  });
});

describe("the ledger's review of machines", () => {
  const remade = ({ olds, entries: { machines } }: { olds: LedgerState; entries: LedgerState }) =>
    Object.keys(machines).filter((key) => machines[key].identity !== olds.machines[key].identity);
  const blank = { isUnprovisioned: true };

  it("has one made anew that is gone, with any address", () => {
    const result = edit({}, { "controlPlane.address": "192.168.100.50" }, { "server-0": undefined });
    expect([result.refusals, remade(result)]).to.eql([[], ["server-0"]]);
  });

  it("takes that back when the machine turns up again", () => {
    const { olds, entries: missed } = edit({}, {}, { "server-0": undefined });
    expect(remade({ olds, ...nextLedger(missed, entries({}), machinesOf(olds)) })).to.eql([]);
  });

  it("has none made anew when it cannot look", () => {
    const olds = born();
    expect(remade({ olds, ...nextLedger(olds, entries({})) })).to.eql([]);
  });

  it("has one that was never set up made anew for a first-boot setting, and for nothing else", () => {
    const never = { "general-0": blank, "general-1": blank };
    for (const after of [
      { "workers.general.vlan": 7 },
      { "network.dns": "9.9.9.9" },
      { "guest.cloudConfig": { a: 1 } },
    ]) {
      const result = edit({}, after, never);
      expect([result.refusals, remade(result)]).to.eql([[], ["general-0", "general-1"]]);
    }
    expect(remade(edit({}, { "guest.packages": ["jq"] }, never))).to.eql([]);
    expect(edit({}, { "guest.user": "ops" }, never).refusals).to.have.length(1);
    expect(edit({}, { "guest.user": "ops" }, { ...never, "server-0": blank }).refusals).to.eql([]);
  });

  it("follows a migration, and remembers it after the way back", () => {
    const { olds, entries: moved } = edit({}, {}, { "general-0": { host: "london-b" } });
    expect(moved.machines["general-0"]).to.include({ host: "london-b", hasMoved: true });
    const back = nextLedger(moved, entries({}), machinesOf(olds)).entries;
    expect(back.machines["general-0"]).to.include({ host: "london-a", hasMoved: true });
  });

  it("gives a machine of format 1 the identity that its steps have had", () => {
    const { machines, claims, nodes, ...released } = born();
    const found = machinesOf(born(), { "general-1": { identity: undefined } });
    const fewer = entries({ "workers.general.count": 1 });
    const next = nextLedger(upgradeLedger(released, fewer, found), fewer, found).entries;
    expect(next.machines["general-1"]).to.include({ identity: "MAC of general-1", hasLeft: true });
    expect(next.claims.map(({ key }) => key)).to.include("general-1");
  });

  it("takes the successor of format 3 for the machine once that is found, and keeps its origin", () => {
    const olds = born();
    const successor = { ...olds.machines["general-0"], identity: "second", origin: "first" };
    const stored = {
      ...olds,
      machines: { ...olds.machines, "general-0": { ...olds.machines["general-0"], successor } },
    };
    const recordWith = (changes = {}) => {
      const found = machinesOf(olds, { "general-0": changes });
      return nextLedger(upgradeLedger(stored, entries({}), found), entries({}), found).entries.machines["general-0"];
    };
    expect(recordWith({ identity: "second" })).to.include({ identity: "second", origin: "first" });
    expect(recordWith()).to.include({ identity: olds.machines["general-0"].identity, origin: undefined });
  });

  it("lets a lost server be made anew only beside a majority, for a restore, or if it had been removed", () => {
    const olds = born(three);
    const replaceable = (ledger: LedgerState, lost: string[], restores = false) => {
      const found = machinesOf(olds, Object.fromEntries(lost.map((key) => [key, undefined])));
      const all = replaceableServers(ledger, nextLedger(ledger, entries(three), found).entries, found, restores);
      return lost.filter((key) => all.includes(key));
    };
    const two = ["server-1", "server-2"];
    expect(replaceable(olds, ["server-1"])).to.eql(["server-1"]);
    expect(replaceable(olds, two)).to.eql([]);
    expect(replaceable(olds, two, true)).to.eql(two);
    expect(replaceable(edit(three, { "controlPlane.count": 1 }).entries, two)).to.eql(two);
  });
});

describe("the ledger's review of maintenance", () => {
  const rebuild = (numbers: object) => ({ "maintenance.rebuild": numbers });
  const due = ({ machines }: LedgerState) => Object.keys(machines).filter((key) => machines[key].rebuild);

  it("marks each machine whose own number or whose group's is raised", () => {
    expect(due(edit(three, rebuild({ general: 1 })).entries)).to.eql(["general-0", "general-1"]);
    expect(due(edit(three, rebuild({ "london-a-server-1": 1, general: 0 })).entries)).to.eql(["server-1"]);
    const both = rebuild({ general: 5 });
    expect(due(edit(both, rebuild({ general: 5, "london-a-general-1": 1 })).entries)).to.eql(["general-1"]);
  });

  it("rebuilds nothing for a number that is removed, lowered, or put back", () => {
    const { olds, entries: removed } = edit(rebuild({ general: 2 }), { maintenance: undefined });
    const back = nextLedger(removed, entries(rebuild({ general: 2 })), machinesOf(olds));
    const lowered = edit(rebuild({ general: 2 }), rebuild({ general: 1 })).entries;
    expect([removed, back.entries, lowered].flatMap(due)).to.eql([]);
    expect(back.notes.join()).to.include("has been 2 before");
  });

  it("refuses to rebuild a lone server", () => {
    expect(edit({}, rebuild({ controlPlane: 1 })).refusals.join()).to.include("is the only server");
  });

  it("remembers a patch that is removed, so that no autoscaled node is replaced", () => {
    expect(edit({ "maintenance.patch": "2027-01" }, { maintenance: undefined }).entries.patch).to.equal("2027-01");
  });

  it("spreads pools of 2, 1 and 2 over three hosts, and weighs what strangers take", () => {
    const hosts = ["a", "b", "c"];
    const pool = (count: number, vmId: number) => ({ count, vmId });
    const pools = { one: pool(2, 100), two: pool(1, 200), three: pool(2, 300) };
    const workersOn = (strangers: number) => {
      const seen = hosts.map((name) => ({ name, isUp: true, isMember: true, guests: [] as object[] }));
      seen[1].guests.push({ vmId: 500, memory: strangers });
      const wanted = entries({ "proxmox.hosts": hosts, workers: pools, ...three });
      const { placement } = nextLedger({}, wanted, {}, seen as never).entries;
      return hosts.map((host) => Object.keys(placement).filter((key) => placement[key] === host).length - 1);
    };
    expect(workersOn(0)).to.have.members([2, 2, 1]);
    expect(workersOn(65536)[1]).to.equal(0);
  });
});
