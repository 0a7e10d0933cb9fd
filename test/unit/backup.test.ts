import { expect } from "chai";
import { bucketOf, locationOf } from "../../components/backup/bucket";
import { backupAt, backupsIn } from "../../components/backup/catalog";
import { claimRules } from "../../components/backup/scripts";
import { momentOf } from "../../components/settings/backup";
import { calendarsOf } from "../../components/settings/schedule";
import { accepted, errorsOf } from "./settings/check";

const s3 = { endpoint: "s3.example.com", bucket: "backups", accessKey: "id", secretKey: "key" };
const backup = { s3, password: "open" };

describe("the setting backup", () => {
  it("needs a password", () => expect(errorsOf({ backup: { s3 } }).join()).to.include("backup.password"));

  it("gives systemd the times that cron would run at", () => {
    const calendars = (schedule: string) => calendarsOf(accepted({ backup: { ...backup, schedule } }).backup!.schedule);
    expect(calendars("0 3 * * *")).to.eql(["*-*-* 3:0:00"]);
    expect(calendars(" */20  1-3 * jan,JUL *")).to.eql(["*-1,7-* 1,2,3:0,20,40:00"]);
    expect(calendars("30 2 * * 7")).to.eql(["Sun *-*-* 2:30:00"]);
    expect(calendars("0 0 1,15 * mon-wed")).to.eql(["*-*-1,15 0:0:00", "Mon,Tue,Wed *-*-* 0:0:00"]);
    expect(calendars("@daily")).to.eql(["*-*-* 0:0:00"]);
  });

  it("refuses a schedule that never comes, or is no cron", () => {
    for (const schedule of ["0 25 * * *", "0 0 31 2 *", "0 3 * *", "0 0 3 * * *", "0 3 L * *", "nightly"])
      expect(errorsOf({ backup: { ...backup, schedule } }).join(), schedule).to.include("five cron fields");
  });

  it("takes the most exact pattern for a claim", () => {
    const claims = { "*/*": false, "shop/*": "true", "shop/data.db": { stop: "yes" }, "shop/data*": "no" };
    const rules = claimRules(accepted({ backup: { ...backup, claims } }).backup!);
    const ruleFor = (claim: string) => rules.find(({ regex }) => new RegExp(regex).test(claim))!.rule;
    expect(ruleFor("shop/data.db")).to.include({ stop: true, freeze: true });
    expect(ruleFor("shop/logs")).to.include({ stop: false, freeze: true });
    expect([ruleFor("shop/data-db"), ruleFor("wiki/data")]).to.eql([false, false]);
  });

  it("names what is wrong with a claim's entry", () => {
    expect(errorsOf({ backup: { ...backup, claims: { data: false } } }).join()).to.include("a namespace and a claim");
    expect(errorsOf({ backup: { ...backup, claims: { "a/b": { befor: "x" } } } }).join()).to.include("before");
  });

  it("puts the repository in the cluster's own folder", () => {
    const location = (more: object) => locationOf(bucketOf({ ...s3, ...more }, "home"));
    expect(location({})).to.equal("s3:https://s3.example.com/backups/home");
    expect(location({ endpoint: "http://nas:9000/", folder: "/a/b/" })).to.equal("s3:http://nas:9000/backups/a/b");
  });
});

describe("a repository of backup format 1", () => {
  const snapshot = (id: string, tags: string, bytes = 0) => ({
    id,
    time: "",
    tree: "",
    tags: `format:1,of:uid,${tags}`.split(","),
    summary: { total_bytes_processed: bytes },
  });
  const backups = backupsIn([
    snapshot("d1", "run:20270201-090000,kind:before-restore,claim:shop/data"),
    snapshot("c1", "run:20270201-030000,kind:partial,version:v1.34.3+k3s1"),
    snapshot("a1", "run:20270131-030000,live-pass", 90),
    snapshot("a2ff", "run:20270131-030000", 100),
    snapshot("b1", "run:20270131-030000,kind:whole,version:v1.34.3+k3s1,claim:shop/data=a2,claim:shop/wal=a2", 5),
    snapshot("e1", "run:20270202-030000"),
    { id: "someone else's", time: "", tree: "" },
  ]);

  it("has a backup for each record, and none for a run that was killed", () => {
    expect(backups.map(({ id, kind, claims, bytes }) => [id, kind, claims, bytes])).to.eql([
      ["20270131-030000", "whole", { "shop/data": "a2", "shop/wal": "a2" }, 105],
      ["20270201-030000", "partial", {}, 0],
      ["20270201-090000", "before-restore", { "shop/data": "d1" }, 0],
    ]);
  });

  it("gives what a restore has overwritten only by its id", () => {
    const ids = ["latest", "2027-02-01", "2027-02-01T02:59", "2027-02-01 04:00+02:00", "2027-01-30", "20270201-090000"];
    expect(ids.map((at) => backupAt(backups, at)?.id.slice(4, 11))).to.eql([
      "0201-03",
      "0201-03",
      "0131-03",
      "0131-03",
      undefined,
      "0201-09",
    ]);
  });

  it("takes no time that could mean two things, or none", () => {
    for (const text of ["01/02/2027", "2027-02-30", "2027-02-01T25:00", "yesterday"])
      expect(momentOf(text), text).to.equal(undefined);
  });

  it("is refused once a newer release has written to it", () => {
    const newer = { ...snapshot("f1", ""), tags: ["format:2", "run:20280101-030000", "kind:whole"] };
    expect(() => backupsIn([newer])).to.throw("upgrade kubestead");
  });
});
