import { expect } from "chai";
import { type Backup, claimsAsOf } from "../../components/backup/catalog";
import { planRecovery } from "../../components/recovery/plan";
import { momentOf } from "../../components/settings/backup";

const [OLD, NEW] = ["20260101-030000", "20260102-030000"];

function backup(id: string, more = {}): Backup {
  const time = new Date(momentOf(id)!).toISOString();
  const record = { id: `record-${id}`, tree: "" };
  return {
    id,
    time,
    kind: "whole",
    cluster: "a",
    version: "v1.34.3+k3s1",
    claims: { "shop/db": id },
    bytes: 0,
    record,
    ...more,
  };
}

const machine = { isRunning: true, isUnprovisioned: false, host: "pve" };
const report = {
  hasJoined: true,
  isApiReady: true,
  isHalted: false,
  ca: "ours",
  snapshots: [],
  memory: { mark: 0, done: [] },
};
const states = {
  well: { machine, report },
  stuck: { machine, report: { ...report, isApiReady: false } },
  halfRestored: { machine, report: { ...report, isApiReady: false, isHalted: true, unfinished: "restoreFrom" } },
  halted: { machine, report: { ...report, isApiReady: false, isHalted: true } },
  blank: { machine, report: { ...report, hasJoined: false, isApiReady: false, ca: "" } },
  silent: { machine },
  off: { machine: { ...machine, isRunning: false } },
  outOfReach: { machine: { ...machine, isRunning: false, isOutOfReach: true } },
  gone: {},
};

/** Gives the plan, or the refusal. */
function plan(
  servers: (keyof typeof states | object)[],
  wanted = {},
  { remembered = { mark: 0, done: [] }, ...world }: any = {},
) {
  const { backups = [backup(OLD), backup(NEW)], cluster = {}, answer, strangers = [], bucket } = world;
  const names = servers.map((_, ordinal) => ({ key: `server-${ordinal}`, name: `s${ordinal}` }));
  return planRecovery({
    wanted: {
      requests: {},
      doneRestore: "",
      version: "v1.34.3+k3s1",
      servers: names,
      nodes: [],
      addresses: [],
      ...wanted,
    },
    remembered,
    servers: servers.map((it, ordinal): any => ({
      name: `s${ordinal}`,
      isWanted: true,
      ...(typeof it === "string" ? states[it] : it),
    })),
    sources: {
      backups: async () => backups,
      clusterIn: async () => ({
        volumeOwner: 9,
        addresses: ["10.0.0.1"],
        taken: ["10.0.0.241"],
        ca: "ours",
        ...cluster,
      }),
      snapshotsInBucket: bucket && (async () => bucket),
      answerOf: async () => answer,
      strangersHolding: async () => strangers,
    },
  }).catch(({ message }): any => message);
}

const from = (restoreFrom: string) => ({ requests: { restoreFrom } });
const snapshot = (name: string) => ({ requests: { "controlPlane.restore": name } });
const survivor = { requests: { "controlPlane.survivor": "s1" } };

describe("the plan of a recovery", () => {
  it("starts no empty cluster over a backup, but with consent to just that", async () => {
    expect(await plan(["gone"])).to.include(`restoreFrom: none@${NEW}`);
    expect(await plan(["blank"], { declined: OLD })).to.include("starts no empty cluster");
    expect((await plan(["blank"], { declined: NEW })).memory).to.eql({ mark: 0, done: [] });
    expect((await plan(["blank"], {}, { backups: [] })).memory).to.eql({ mark: 0, done: [] });
  });

  it("takes `latest` only where no server may hold the cluster, and only a whole backup", async () => {
    for (const state of ["well", "stuck", "silent", "off", "outOfReach"] as const)
      expect(await plan(["gone", state, "gone"], from("latest")), state).to.have.keys("idle", "memory");
    const backups = [backup(OLD), backup(NEW, { kind: "partial" })];
    const { order, entry } = await plan(["gone", "blank"], from("latest"), { backups });
    expect([order.origin.record.id, entry.reasons.at(-1)]).to.eql([`record-${OLD}`, "passing over 1 partial backup"]);
    expect(await plan(["gone"], from("latest"), { backups: [] })).to.include("holds no backup");
  });

  it("restores an id once, by the word of the state or of any server", async () => {
    const { order, memory } = await plan(["well"], from(OLD));
    expect(order).to.include({ work: "restore", server: "s0" });
    expect((await plan(["stuck"], from(OLD), { remembered: memory })).idle.restoreFrom).to.include(`${OLD}#2`);
    const witness = { machine, report: { ...report, memory } };
    expect((await plan(["well", witness], from(OLD))).order).to.eql({ work: "takeOver", server: "s1" });
    expect((await plan(["well"], from(`${OLD}#2`), { remembered: memory })).memory.mark).to.equal(2);
  });

  it("does not take a lost site back to an id that has stayed in the file", async () => {
    const { memory } = await plan(["well"], from(OLD));
    expect(await plan(["gone"], from(OLD), { remembered: memory })).to.include("there are newer backups");
    expect(await plan(["gone"], from(OLD), { cluster: { done: memory.done } })).to.include("there are newer backups");
    expect((await plan(["gone"], from(OLD))).order.work).to.equal("restore");
  });

  it("takes an earlier release's `controlPlane.restore` for done while the cluster lives", async () => {
    const wanted = { ...snapshot("./file"), doneRestore: "./file" };
    expect(await plan(["well"], wanted)).to.have.keys("idle", "memory");
    expect((await plan(["gone"], wanted)).order.origin).to.eql({ kind: "file", path: "./file" });
  });

  it("finds a snapshot on a server, in the bucket, and as the latest of its own", async () => {
    const holder = { machine, report: { ...report, snapshots: ["one"] } };
    expect((await plan(["well", holder], snapshot("one"))).order).to.include({ server: "s1" });
    expect(await plan(["well"], snapshot("one"))).to.include("no server that answers has it");
    const bucket = ["scheduled-other-1767225600", "scheduled-s0-1767222000"];
    const { order, entry } = await plan(["gone"], snapshot("latest"), { bucket });
    expect(order.origin).to.eql({ kind: "bucket", name: bucket[1] });
    expect(entry.reasons[0]).to.include("2025-12-31 23:00 UTC");
  });

  it("only goes forward once it has begun", async () => {
    expect(await plan(["halfRestored"])).to.include("put that setting back");
    expect((await plan(["halfRestored", "halted"], from("latest"))).order.work).to.equal("restore");
  });

  const refusals: [string, Parameters<typeof plan>][] = [
    ["could come back with the old data", [["stuck", "outOfReach"], from(NEW)]],
    ["runs and does not answer", [["stuck", "silent"], from(NEW)]],
    ["has left the settings", [["stuck", { machine, isWanted: false }], from(NEW)]],
    ["of another cluster", [["well"], from(NEW), { cluster: { ca: "theirs" } }]],
    ["it answers at 10.0.0.1", [["gone"], from(NEW), { answer: "10.0.0.1" }]],
    ["its disks are in old-0", [["gone"], from(NEW), { strangers: ["old-0"] }]],
    ["that minor version, or the next", [["gone"], { ...from(NEW), version: "v1.33.7+k3s3" }]],
    ["that minor version, or the next", [["gone"], { ...from(NEW), version: "v1.36.0+k3s1" }]],
    ["no such whole backup", [["gone"], from("20250101-000000")]],
    ["remove one", [["stuck", "stuck"], { requests: { restoreFrom: NEW, ...survivor.requests } }]],
    ["s2 still runs", [["off", "stuck", "stuck"], survivor]],
    ["has its majority", [["off", "well", "gone"], survivor]],
    ["holds no data", [["stuck", "gone", "gone"], survivor]],
    ["has 10.0.0.241", [["gone"], { copyAt: "latest", addresses: ["10.0.0.240-10.0.0.250"] }, { answer: "10.0.0.1" }]],
    ["its own disks", [["gone"], { copyAt: "latest", volumeOwner: 9 }]],
  ];
  for (const [words, situation] of refusals)
    it(`refuses: ${words}`, async () => expect(await plan(...situation)).to.include(words));

  it("lets a survivor go on beside servers that are off, gone or new, or that it has started itself", async () => {
    expect((await plan(["off", "stuck", "gone", "blank"], survivor)).order.server).to.equal("s1");
    expect((await plan(["stuck", "halted"], survivor)).order.server).to.equal("s1");
  });

  it("copies into a new cluster only, whose own backups then come first", async () => {
    expect((await plan(["gone"], { copyAt: "2026-01-01" })).order.volumes.restores).to.eql([`${OLD} shop db`]);
    expect(await plan(["well"], { copyAt: "latest" })).to.have.keys("idle", "memory");
    expect((await plan(["gone"], { copyAt: "latest", ...from("latest") })).order.work).to.equal("restore");
  });

  it("takes what a partial backup lacks from the last whole one", () => {
    const whole = backup(OLD, { claims: { "a/one": "1", "a/two": "1" } });
    const partial = backup(NEW, { kind: "partial", claims: { "a/two": "2" } });
    expect(claimsAsOf([backup("20250101-000000"), whole, partial], partial)).to.eql({ "a/one": "1", "a/two": "2" });
  });
});
