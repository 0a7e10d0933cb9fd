import { expect } from "chai";
import { type Entries, review, STATE_FORMAT } from "../../components/plan/ledger-provider";
import { rolledOutChangeRules, standingChangeRules } from "../../components/plan/change-rules";
import { inheritanceOf, NOTHING_INHERITED } from "../../components/settings/inherited";
import { planMachines } from "../../components/settings/plan";
import { accepted } from "./settings/check";

type Edits = Record<string, unknown>;

function entries(edits: Edits): Entries {
  const settings = accepted({ "workers.general": { count: 2, address: "192.168.100.20" }, ...edits });
  const plan = planMachines(settings);
  const groups = [plan.servers, ...Object.values(plan.pools)].map((machines) => ({
    hosts: settings.proxmox!.hosts,
    members: machines.map(({ key }) => key),
  }));
  const facts = [...standingChangeRules(settings, plan), ...rolledOutChangeRules(settings)];
  const ofFormat = { format: STATE_FORMAT, inherited: NOTHING_INHERITED, inheritable: inheritanceOf(settings) };
  return { ...ofFormat, facts, groups, placement: {}, clusterId: "", bornAt: 0, wasRestored: false };
}

function edit(before: Edits, after: Edits) {
  return review(review({}, entries(before)).entries, entries({ ...before, ...after }));
}

const three = { "controlPlane.count": 3 };
const release = (version: string) => ({ "kubernetes.version": version });

const ALLOWED: [what: string, before: Edits, after: Edits][] = [
  ["no edit", {}, {}],
  ["more servers", {}, three],
  ["fewer servers, with consent", three, { "controlPlane.count": 1, "controlPlane.protect": false }],
  ["fewer workers", {}, { "workers.general.count": 1 }],
  ["a larger disk and less memory", {}, { "controlPlane.disk": 64, "controlPlane.memory": "2G" }],
  ["the next minor version", release("v1.35.9+k3s2"), release("v1.36.0")],
  ["a two-digit patch release", release("v1.36.9"), release("v1.36.10")],
  ["a rebuild of the same release", {}, release("v1.36.4+k3s2")],
  ["the next SSH key", {}, { "rotate.sshKey": 1 }],
];

const REFUSED: [before: Edits, after: Edits, message: string][] = [
  [three, { "controlPlane.count": 1 }, "controlPlane.count would go from 3 to 1: that deletes servers; to consent"],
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
  [{}, { "rotate.sshKey": 1, "workers.general.count": 1 }, "removes no node"],
];

describe("the ledger's review", () => {
  for (const [what, before, after] of ALLOWED) {
    it(`allows ${what}`, () => expect(edit(before, after).refusals).to.deep.equal([]));
  }

  for (const [before, after, message] of REFUSED) {
    it(`refuses ${JSON.stringify(after)}`, () => expect(edit(before, after).refusals.join()).to.include(message));
  }

  it("gives a pool's refusal once, not once per worker", () => {
    expect(edit({}, { "workers.general.disk": 16 }).refusals).to.have.length(1);
  });

  it("notes an edit that only new machines will see", () => {
    const { refusals, notes } = edit({}, { "network.dns": "9.9.9.9" });
    expect(refusals).to.deep.equal([]);
    expect(notes.join()).to.include("network.dns would go from unset to 9.9.9.9");
  });

  it("refuses a format newer than its own", () => {
    const newer = { ...review({}, entries({})).entries, format: STATE_FORMAT + 1 };
    expect(review(newer, entries({})).refusals.join()).to.include("upgrade kubestead");
  });

  it("remembers what a stack had as it left format 1, and lets only such a stack take its saved token", () => {
    const { format, inherited, inheritable, ...released } = review({}, entries({})).entries;
    const takenOver = review(released, entries({ "kubernetes.apiAddress": "192.168.100.2" })).entries;
    const later = review(takenOver, entries({ "controlPlane.serverToken": "saved" }));
    expect(later.entries.inherited).to.include({ isFromFormat1: true, apiAddress: "192.168.100.2" });
    expect(later.refusals).to.eql([]);
    expect(edit({}, { "controlPlane.serverToken": "saved" }).refusals.join()).to.include("encrypts the cluster's data");
  });

  it("draws a cluster's id once, and remembers it, its birth, a restore and each machine's host", () => {
    const first = review({}, { ...entries({}), wasRestored: true }).entries;
    expect(first.clusterId).to.match(/^[0-9a-f]{8}$/);
    expect(review({}, entries({})).entries.clusterId).not.to.equal(first.clusterId);

    const wider = { "proxmox.hosts": ["london-b", "london-a"], "workers.general.count": 3 };
    const later = review({ ...first, bornAt: 5 }, entries(wider)).entries;
    expect(later).to.include({ clusterId: first.clusterId, bornAt: 5, wasRestored: true });
    expect(later.placement).to.deep.equal({ ...first.placement, "general-2": "london-b" });
  });
});
