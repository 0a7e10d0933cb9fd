// Backups, restores and the recovery of a lost site, on one server with local-path volumes.
import { expect } from "chai";
import { type Lab, withLab } from "../lab";
import { startS3 } from "../lab/s3";
import { k3s } from "../life/distributions";
import { LiveCluster } from "../life/live-cluster";
import { BACKUP, command, fileApp, inApp, namespace } from "../recovery/apps";
import type { Bench } from "./samples";

const APP = "wiki/pages";

/** 1 GiB: half in 8 files that do not compress, a quarter in 4,096 small ones, and a quarter of text. */
const FILL = `cd /data; mkdir -p owned small; for n in 1 2 3 4 5 6 7 8; do head -c 67108864 /dev/urandom >large-$n; done
  for n in $(seq 4096); do head -c 65536 /dev/urandom >small/$n; done; seq 1 40000000 | head -c 268435456 >text; sync`;

async function withCluster(work: (cluster: LiveCluster, lab: Lab) => Promise<void>): Promise<void> {
  await withLab({}, async (lab) => {
    const [bucket, cluster] = [await startS3(), new LiveCluster(k3s)];
    cluster.lab = lab;
    cluster.stack = await lab.stack({ settings: { workerTemplate: undefined, backup: BACKUP } });
    await work(cluster, lab).finally(() => bucket.stop());
  });
}

/** The server's own restic, on the same folder, with a repository of its own in the same bucket. */
function plainRestic(cluster: LiveCluster, args: string) {
  return cluster.on(
    cluster.outputs.nodes[0].name,
    `bash -ec 'source /etc/kubestead/backup.sh; export "\${RESTIC_ENVIRONMENT[@]}" HOME=/root; RESTIC_REPOSITORY+=-plain
      cd /var/lib/rancher/k3s/storage/pvc-*; /var/lib/kubestead/restic/restic ${args}; sync'`,
  );
}

export async function backups({ rounds, samples }: Bench): Promise<void> {
  for (let round = 0; round < rounds; round++) {
    await withCluster(async (cluster, lab) => {
      const up = () => cluster.stack.up("--skip-preview").orThrow();
      const began = performance.now();
      await up();
      const firstUp = performance.now() - began;
      await cluster.witness();
      await cluster.apply(namespace("wiki"), fileApp(APP));
      await inApp(cluster, APP, FILL);

      await plainRestic(cluster, "init");
      await samples.time("plain backup", () => plainRestic(cluster, "backup ."));
      await samples.time("backup", () => command(cluster, "backup", "now"));
      await inApp(cluster, APP, "for file in /data/small/??; do date >>$file; done");
      samples.add("pause", Number(/for ([\d.]+) s/.exec(await command(cluster, "backup", "now"))![1]));

      const empty = () => inApp(cluster, APP, "rm -r /data/*; sync");
      await empty();
      await samples.time("plain restore", () => plainRestic(cluster, "restore latest --target ."));
      await empty();
      const restoring = performance.now();
      await samples.time("restore", () => command(cluster, "restore", "wiki", "--yes"));
      samples.add("first up and restore", (firstUp + performance.now() - restoring) / 1000);

      await lab.loseSite(cluster.stack);
      cluster.edit({ restoreFrom: "latest" });
      await samples.time("recovery", up);
      expect(await inApp(cluster, APP, "ls /data/small | wc -l")).to.equal("4096\n");
    });
  }
}

/** One pod to each claim, as that is the most work. */
export async function manyClaims({ samples }: Bench): Promise<void> {
  await withCluster(async (cluster) => {
    await cluster.stack.up("--skip-preview").orThrow();
    await cluster.witness();
    for (const count of [10, 50]) {
      const apps = Array.from({ length: count }, (_, number) => `wiki/app${number}`);
      await cluster.apply(namespace("wiki"), ...apps.map((app) => fileApp(app)));
      for (const app of apps) await inApp(cluster, app, "date >/data/file");
      await samples.time(`backup of ${count} claims`, () => command(cluster, "backup", "now"));
    }
  });
}
