import { expect } from "chai";
import { waitFor } from "../lab";
import { liveCluster, planIn, server } from "../life/live-cluster";
import {
  BACKUP,
  backupsOf,
  command,
  failure,
  fileApp,
  filesOf,
  inApp,
  logOf,
  namespace,
  plainRestic,
  withBucket,
  writeFiles,
} from "./apps";

const [APP, CLAIM] = ["wiki/pages", "wiki/data-pages-0"];

describe("a claim in a restricted namespace", () => {
  withBucket();
  const cluster = liveCluster({ settings: { workerTemplate: undefined } });
  let files: string;

  it("is said to have no backup", async () => {
    await cluster.apply(namespace("wiki", { "pod-security.kubernetes.io/enforce": "restricted" }), fileApp(APP));
    await writeFiles(cluster, APP);
    files = await filesOf(cluster, APP);
    expect(await command(cluster, "status")).to.include("1 volume has no backup");
  });

  it("is saved by the `up` that adds the setting, which restarts nothing and shows no secret", async () => {
    const running = () =>
      cluster.kubectl("get", "pods", "-A", "-l=!kubestead.io/helper", "-o=jsonpath={..containerID}");
    const before = [await running(), await cluster.on(server(0), "systemctl show -p MainPID k3s")];
    cluster.edit({ backup: { ...BACKUP, keep: { hours: 0, daily: 0, weekly: 0, monthly: 0 } } });
    cluster.stack.setSecret("backup.password", BACKUP.password);
    cluster.stack.setSecret("backup.s3.secretKey", BACKUP.s3.secretKey);
    const result = await cluster.up();
    expect(planIn(result)).to.eql([`update in place: ${server(0)} (backup)`]);
    expect([await running(), await cluster.on(server(0), "systemctl show -p MainPID k3s")]).to.eql(before);
    expect((await backupsOf(cluster)).map(({ kind, claims }) => [kind, Object.keys(claims)])).to.eql([
      ["whole", [CLAIM]],
    ]);
    const shown = [
      result.text,
      await cluster.stack.state(),
      await cluster.kubectl("get", "pods,configmaps,secrets", "-A", "-o=yaml"),
      await cluster.on(server(0), "cat /var/log/kubestead/*"),
    ].join();
    for (const secret of ["$password", BACKUP.s3.secretKey, btoa(BACKUP.s3.secretKey)])
      expect(shown.includes(secret), secret).to.equal(false);
  });

  it("gets its files back with their owners and modes, after what it held has been saved", async () => {
    await inApp(cluster, APP, "rm -r /data/owned; echo newer >/data/newer");
    expect(await failure(cluster, "restore", CLAIM)).to.include("give --yes");
    await command(cluster, "restore", CLAIM, "--yes");
    expect(await filesOf(cluster, APP)).to.equal(files);
    const overwritten = (await backupsOf(cluster)).find(({ kind }) => kind === "before-restore")!;
    expect(await plainRestic("dump", overwritten.claims[CLAIM], `/data/${CLAIM}/newer`)).to.equal("newer\n");
  });

  it("keeps what `keep` says and what the restore overwrote, and no snapshot that neither names", async () => {
    const [first, overwritten] = await backupsOf(cluster);
    await plainRestic("backup", __filename);
    await command(cluster, "backup", "now");
    const backups = await backupsOf(cluster);
    expect(backups.map(({ kind }) => kind)).to.eql(["before-restore", "whole"]);
    expect(backups.map(({ id }) => id))
      .to.include(overwritten.id)
      .and.not.include(first.id);
    const left = JSON.parse(await plainRestic("snapshots", "--json")).map(({ paths }) => paths.at(-1));
    expect(left).to.eql([`/data/${CLAIM}`, __filename, `/data/${CLAIM}`, "/var/lib/kubestead/cluster"]);
  });

  it("comes back with its cluster after the loss of every host", async () => {
    await cluster.lab.loseSite(cluster.stack);
    const result = await cluster.up({ restoreFrom: "latest" }, { watched: [] });
    expect(planIn(result).join()).to.include("restore: the backup");
    expect(await filesOf(cluster, APP)).to.equal(files);
    expect(await logOf(cluster, APP)).to.equal("found\n");
  });

  it("is saved by the server itself when the schedule says", async () => {
    const since = new Date().toISOString();
    await cluster.up({ "backup.schedule": "* * * * *" });
    const isSaved = async () => (await backupsOf(cluster)).some(({ time, claims }) => time > since && CLAIM in claims);
    await waitFor("a scheduled backup", isSaved, { timeoutMs: 240_000, intervalMs: 10_000 });
    await cluster.on(server(0), "test -s /var/log/kubestead/back_up_on_schedule-backup.log");
  });
});
