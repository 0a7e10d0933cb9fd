import { expect } from "chai";
import { waitFor } from "../lab";
import { flavours } from "../life/distributions";
import { GENERAL_POOL, liveCluster } from "../life/live-cluster";
import { WITH_LOGINS } from "../service/shop";
import {
  BACKUP,
  backupsOf,
  booksOf,
  command,
  database,
  fileApp,
  filesOf,
  inApp,
  logOf,
  namespace,
  plainRestic,
  withBucket,
  writeFiles,
} from "./apps";

const [PAGES, DB] = ["wiki/pages", "shop/db"];

for (const flavour of flavours) {
  describe(`${flavour.name}: files on a Proxmox disk, and PostgreSQL under writes on local-path`, () => {
    withBucket();
    const cluster = liveCluster({
      flavour,
      proxmox: WITH_LOGINS,
      settings: {
        workerTemplate: undefined,
        "workers.general": GENERAL_POOL,
        volumes: { datastores: ["local-lvm"] },
        backup: BACKUP,
        ...(flavour.name === "kubeadm" && { manifests: ["test/lab/k3s/bundled/local-storage.yaml"] }),
      },
    });
    const containerOf = () =>
      cluster.kubectl("get", "pod", "-n=shop", "db-0", "-o=jsonpath={.status.containerStatuses[0].containerID}");
    const deploy = () => cluster.apply(namespace("wiki", { team: "docs" }), fileApp(PAGES, "proxmox-local-lvm"));
    let files: string;
    let saved: number;

    it("are saved while they run", async () => {
      await deploy();
      await cluster.apply(namespace("shop"), database(DB, "local-path"));
      await writeFiles(cluster, PAGES);
      files = await filesOf(cluster, PAGES);
      saved = (await booksOf(cluster, DB)).transactions;
      const before = await containerOf();
      expect(await command(cluster, "backup", "now")).to.match(/Froze the pods of shop\/data-db-0 for [\d.]+ s/);
      expect(await containerOf()).to.equal(before);
      const { claims } = JSON.parse(await command(cluster, "status", "--json")).backup;
      expect(claims.map(({ claim, lastBackup }) => [claim, Boolean(lastBackup)])).to.eql(
        ["shop/data-db-0", "shop/wal-db-0", "wiki/data-pages-0"].map((claim) => [claim, true]),
      );
    });

    it("give a database that starts, and is of one instant", async () => {
      await inApp(cluster, DB, "psql -h /tmp -c 'drop table if exists pgbench_tellers'");
      await command(cluster, "restore", "shop", "--yes");
      const { transactions, areBalanced } = await booksOf(cluster, DB);
      expect([transactions >= saved, areBalanced]).to.eql([true, true]);
      expect(await logOf(cluster, DB)).to.include("automatic recovery in progress");
    });

    it("come back after their namespace has been deleted, and no app sees an empty volume", async () => {
      await cluster.kubectl("delete", "namespace", "wiki", "--request-timeout=0");
      await command(cluster, "restore", "wiki/data-pages-0", "--yes");
      expect(await cluster.kubectl("get", "namespace", "wiki", "-o=jsonpath={.metadata.labels.team}")).to.equal("docs");
      await deploy();
      expect(await filesOf(cluster, PAGES)).to.equal(files);
      expect(await logOf(cluster, PAGES)).to.equal("found\n");
    });

    it("come back after their claim has been deleted under its pod, whose newer files are saved first", async () => {
      await inApp(cluster, PAGES, "echo not in any backup >/data/last");
      await cluster.kubectl("delete", "pvc", "-n=wiki", "data-pages-0", "--wait=false");
      await command(cluster, "restore", "wiki/data-pages-0", "--yes");
      expect(await filesOf(cluster, PAGES)).to.equal(files);
      const dump = ["dump", "--tag=kind:before-restore", "latest", "/data/wiki/data-pages-0/last"];
      expect(await plainRestic(...dump)).to.equal("not in any backup\n");
    });

    it("go into another claim, and leave the first as it is", async () => {
      await inApp(cluster, PAGES, "touch /data/newer");
      await command(cluster, "restore", "wiki/data-pages-0", "--into", "data-copy-0", "--yes");
      await cluster.apply(fileApp("wiki/copy"));
      expect(await filesOf(cluster, "wiki/copy")).to.equal(files);
      expect(await filesOf(cluster, PAGES)).to.include("newer");
    });

    it("pass a drill, which leaves no volume behind", async () => {
      const volumes = () => cluster.kubectl("get", "pv", "-o=name");
      const before = await volumes();
      expect(await command(cluster, "backup", "drill", "wiki/data-pages-0")).to.include("Read wiki/data-pages-0 back.");
      await waitFor("the scratch volume to go", async () => (await volumes()) === before);
    });

    it("take `before` and `stop`, and leave out what is listed as false", async () => {
      const before = `pg_dumpall -h /tmp -f "/data/it's a dump.sql"`;
      await cluster.up({ "backup.claims": { "shop/data-db-0": { before, stop: true }, "wiki/*": false } });
      expect(Object.keys((await backupsOf(cluster)).at(-1)!.claims)).to.eql(["shop/data-db-0", "shop/wal-db-0"]);
      await booksOf(cluster, DB);
      await inApp(cluster, DB, "rm /data/*.sql");
      await command(cluster, "restore", "shop", "--yes");
      expect((await booksOf(cluster, DB)).areBalanced).to.equal(true);
      expect(await logOf(cluster, DB))
        .to.include("was shut down at")
        .and.not.include("automatic recovery");
      expect(await inApp(cluster, DB, "cat /data/*.sql")).to.include("CREATE TABLE public.pgbench_history");
    });
  });
}
