import { expect } from "chai";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { kubestead, waitFor } from "../lab";
import { API_ADDRESS, liveCluster, planIn, server } from "../life/live-cluster";
import {
  BACKUP,
  backupsOf,
  command,
  failure,
  fileApp,
  filesOf,
  inApp,
  namespace,
  withBucket,
  writeFiles,
} from "./apps";

const [APP, CLAIM] = ["wiki/pages", "wiki/data-pages-0"];
const PING = "/ping/abc";

describe("a backup on a bad day", () => {
  const s3 = withBucket();
  const keep = { hours: 0, daily: 0, weekly: 0, monthly: 0 };
  const backup = { ...BACKUP, keep, ping: `http://mirror.lab${PING}` };
  const cluster = liveCluster({ settings: { workerTemplate: undefined, backup } });
  const pings = () => cluster.lab.mirror.requests.filter(({ path }) => path === PING).length;
  const wholeOnes = async () => (await backupsOf(cluster)).filter(({ kind }) => kind === "whole").map(({ id }) => id);
  let good: [pings: number, backups: string[]];
  const expectNoHarm = async () => expect([pings(), await wholeOnes()], "no ping, and nothing pruned").to.eql(good);
  const frozen = () => cluster.on(server(0), "grep -rlx 1 /sys/fs/cgroup --include cgroup.freeze || true");

  it("has had a good one", async () => {
    await cluster.apply(namespace("wiki"), fileApp(APP));
    await writeFiles(cluster, APP);
    await command(cluster, "backup", "now");
    good = [2, await wholeOnes()];
    await expectNoHarm();
  });

  it("fails for a claim that had files and now has none, and so does verify", async () => {
    await inApp(cluster, APP, "rm -r /data/*");
    expect(await failure(cluster, "backup", "now")).to.include(`${CLAIM}: it had files, and now has none`);
    expect(await failure(cluster, "verify", "--no-clone")).to.match(
      /Backups +FAIL +the last run failed .* now has none/,
    );
    await expectNoHarm();
    await command(cluster, "restore", CLAIM, "--yes");
    expect(await filesOf(cluster, APP)).to.include("owned/random");
  });

  it("fails for a bucket that is full, or dead", async () => {
    await s3.bucket.start({ readOnly: true });
    expect(await failure(cluster, "backup", "now")).to.include("the bucket takes no upload");
    await s3.bucket.stop();
    expect(await failure(cluster, "backup", "now")).to.include("the bucket does not answer");
    await s3.bucket.start();
    await expectNoHarm();
  });

  it("fails the `up` that brings a wrong password, a wrong key or a command that fails", async () => {
    expect(await cluster.failingUp({ "backup.password": "mistyped" })).to.include("backup.password does not open it");
    expect(await cluster.failingUp({ backup, "backup.s3.secretKey": "mistyped" })).to.include("refuses the key");
    const failing = { backup, "backup.claims": { [CLAIM]: { before: "echo no dump today; exit 3" } } };
    expect(await cluster.failingUp(failing)).to.include(`running the command before ${CLAIM}`);
    await expectNoHarm();
    await cluster.up({ backup });
    good = [pings(), await wholeOnes()];
  });

  it("thaws the pods when its mover is killed, and is not stopped by the lock that this leaves", async () => {
    const kill = `until grep -rqx 1 /sys/fs/cgroup --include cgroup.freeze; do sleep 0.1; done
      until [ -n "$(pgrep -x restic)" ]; do sleep 0.01; done; pkill -STOP -x restic; pkill -KILL -f '^/bin/sh -c .*watch_ove[r]'`;
    await Promise.all([kubestead(cluster.stack, "backup", "now"), cluster.on(server(0), kill)]);
    expect(await frozen()).to.equal("");
    await command(cluster, "backup", "now");
  });

  it("starts the pods again that a killed run has stopped", async () => {
    await cluster.up({ "backup.claims": { [CLAIM]: { stop: true } } });
    const kill = `until k3s kubectl get validatingadmissionpolicy kubestead-backup; do sleep 0.3; done; sleep 3; pkill -KILL -xf 'bash -s'`;
    await Promise.all([failure(cluster, "backup", "now"), cluster.on(server(0), kill)]);
    await waitFor(
      "the hold to end",
      async () => !(await cluster.kubectl("get", "validatingadmissionpolicies", "-o=name")),
      { timeoutMs: 300_000, intervalMs: 3000 },
    );
    expect(await filesOf(cluster, APP)).to.include("owned/random");
    expect(await failure(cluster, "verify", "--no-clone")).to.include("it was killed");
  });

  it("finds a damaged pack, in a drill and in the night's reading", async () => {
    const packs = s3.bucket.keys().map((key) => join(s3.bucket.folder, key));
    const pack = packs.find((file) => statSync(file).size > 2_000_000)!;
    writeFileSync(pack, readFileSync(pack).fill(0, 1_000_000, 1_000_004));
    good = [pings(), await wholeOnes()];
    expect(await failure(cluster, "backup", "drill")).to.include("did not come back whole");

    // restic sorts a pack into a part by the first byte of its name.
    const part = parseInt(pack.split("/").at(-2)!, 16) % 28;
    const dayLater = JSON.stringify({ data: { checked: "0", part: String(part) } });
    await cluster.kubectl("patch", "configmap", "-n=kubestead-backup", "status", "-p", dayLater);
    expect(await failure(cluster, "backup", "now")).to.include("the repository is damaged");
    expect(pings()).to.equal(good[0]);
    expect(await wholeOnes()).to.include.members(good[1]);
  });

  it("ends when the setting goes, and leaves the repository", async () => {
    const keys = s3.bucket.keys();
    expect(planIn(await cluster.up({ backup: undefined }))).to.eql([`update in place: ${server(0)} (no more backups)`]);
    expect(await cluster.on(server(0), "ls /etc/kubestead /etc/systemd/system/{,timers.target.wants}")).to.not.match(
      /kubestead-backup|backup\.sh/,
    );
    expect(s3.bucket.keys()).to.eql(keys);
  });
});

describe("the schedule, on three servers", () => {
  withBucket();
  const settings = { workerTemplate: undefined, "controlPlane.count": 3, "kubernetes.apiAddress": API_ADDRESS };
  const cluster = liveCluster({ settings: { ...settings, backup: { ...BACKUP, schedule: "* * * * *" } } });

  it("goes on with the first server dead, and is listed with all of them gone", async () => {
    await cluster.lab.proxmox.powerOff(9000);
    const since = new Date().toISOString();
    const later = async () => (await backupsOf(cluster)).filter(({ time }) => time > since);
    await waitFor("two backups", async () => (await later()).length >= 2, { timeoutMs: 420_000, intervalMs: 20_000 });
    for (const id of [9000, 9001, 9002]) await cluster.lab.proxmox.deleteByHand(id);
    expect((await later()).map(({ kind }) => kind)).to.include("whole");
  });
});
