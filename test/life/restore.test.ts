import { expect } from "chai";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { kubestead, scratchDirectory, versions, waitFor } from "../lab";
import { type Bucket, S3, startS3 } from "../lab/s3";
import { API_ADDRESS, GENERAL_POOL, liveCluster, server, SERVERS, worker } from "./live-cluster";

const SECRET = "what-no-snapshot-may-show";

describe("backup and restore", () => {
  let s3: Bucket;
  let snapshot: string;
  before(async () => void (s3 = await startS3()));
  after(() => s3.stop());

  const shape = { "workers.general": GENERAL_POOL, "kubernetes.apiAddress": API_ADDRESS, workerTemplate: undefined };
  const backup = { schedule: "* * * * *", retention: 2, s3: { ...S3, folder: "london" } };
  const cluster = liveCluster({ settings: { ...shape, "controlPlane.count": 3, "controlPlane.backup": backup } });

  it("sends scheduled snapshots to S3", async () => {
    await cluster.kubectl("create", "secret", "generic", "vault", `--from-literal=key=${SECRET}`);
    const markedAt = Date.now() / 1000;
    const isLater = (key: string) => key.includes("/scheduled-") && Number(key.split("-").at(-1)) > markedAt + 1;
    const key = await waitFor("a snapshot", () => s3.keys().find(isLater), { timeoutMs: 180_000 });
    expect(key).to.match(/^london\/scheduled-\w{8}-london-a-server-/);
    expect(await cluster.on(server(0), "cat /etc/rancher/k3s/config.yaml")).to.include("etcd-snapshot-retention: 2");
    const dropIns = await cluster.on(server(0), "cat /etc/rancher/k3s/config.yaml.d/*");
    expect(dropIns, "two for each server").to.include("etcd-s3-retention: 6");
    const content = readFileSync(join(s3.folder, key));
    expect([content.includes("/secrets/default/vault"), content.includes(SECRET)], "its Secrets are encrypted").to.eql([
      true,
      false,
    ]);
    snapshot = join(scratchDirectory("snapshot"), basename(key));
    writeFileSync(snapshot, content);
  });

  it("restores in place from a snapshot that lies on one server, which it lists while k3s is down", async () => {
    await cluster.on(server(1), "k3s etcd-snapshot save --name own --etcd-s3=false");
    await cluster.kubectl("create", "configmap", "after-the-snapshot");
    for (const n of [0, 1, 2]) await cluster.on(server(n), "systemctl stop k3s");
    const listed = JSON.parse((await kubestead(cluster.stack, "snapshot", "list", "--json")).stdout);
    const { name } = listed.find((it) => it.name.startsWith("own-"));
    await cluster.up({ "controlPlane.restore": name }, { watched: [] });
    expect(await cluster.kubectl("get", "configmap", "after-the-snapshot", "--ignore-not-found")).to.equal("");
    expect(await cluster.etcdMembers()).to.eql(SERVERS);
  });

  it("keeps its data when a snapshot turns out to be damaged, or too new", async () => {
    const file = join(scratchDirectory("snapshot"), "bad");
    writeFileSync(file, "v1.99.0+k3s1");
    expect(await cluster.failingUp({ "controlPlane.restore": file })).to.include("Kubernetes v1.99.0+k3s1 took it");
    writeFileSync(file, versions.current);
    expect(await cluster.failingUp({})).to.include("The old data is in place");
    await cluster.up({ "controlPlane.restore": undefined }, { watched: [] });
  });

  it("starts no empty cluster when every server is lost", async () => {
    for (const id of [9000, 9001, 9002]) await cluster.lab.proxmox.deleteByHand(id);
    // Retention may have pruned it since.
    copyFileSync(snapshot, join(s3.folder, "london", basename(snapshot)));
    const text = await cluster.failingUp({}, ["--skip-preview", "--refresh"]);
    expect(text).to.include("never starts an empty cluster").and.include("controlPlane.restore");
    expect((await cluster.stack.outputs()).serverToken, "after a failed run").to.equal(cluster.outputs.serverToken);
    for (const n of [0, 1, 2]) await cluster.on(server(n), "test ! -e /var/lib/rancher/k3s/server");
  });

  it("restores from S3 onto the new servers, and the worker comes back untouched", async () => {
    await cluster.up({ "controlPlane.restore": basename(snapshot) });
    expect(await cluster.etcdMembers()).to.eql(SERVERS);
    expect(cluster.lab.proxmox.vm(worker(0)).starts).to.equal(1);
  });

  it("stays as it is when the setting is taken out again", async () => {
    await cluster.kubectl("create", "configmap", "since-the-restore");
    await cluster.up({ "controlPlane.restore": undefined });
    await cluster.kubectl("get", "configmap", "since-the-restore");
  });

  it("restores in a new stack, from the snapshot's file and the server token alone", async () => {
    for (const { id } of cluster.lab.proxmox.vms) await cluster.lab.proxmox.deleteByHand(id);
    cluster.stack = await cluster.lab.stack({
      settings: { ...shape, "controlPlane.restore": snapshot },
      secrets: { "controlPlane.serverToken": cluster.outputs.serverToken },
    });
    await cluster.up({}, { watched: [] });
    expect(await cluster.etcdMembers()).to.eql([SERVERS[0]]);
    expect(atob(await cluster.kubectl("get", "secret", "vault", "-o=jsonpath={.data.key}"))).to.equal(SECRET);
    await cluster.on(server(0), "test ! -e /var/lib/kubestead/restore -a ! -e /var/lib/kubestead/upload");
  });
});

describe("compressed snapshots", () => {
  let s3: Bucket;
  let snapshot: string;
  before(async () => void (s3 = await startS3()));
  after(() => s3.stop());

  const cluster = liveCluster({
    settings: {
      workerTemplate: undefined,
      "workers.general": GENERAL_POOL,
      "kubernetes.version": versions.previous,
      "kubernetes.serverConfig": { "etcd-snapshot-compress": true },
      "controlPlane.backup": { s3: { ...S3, folder: "london" } },
    },
  });

  async function restore(from: string) {
    await cluster.lab.proxmox.deleteByHand(9000);
    await cluster.up({ "controlPlane.restore": from }, { watched: [] });
    await cluster.on(server(0), "test ! -e /var/lib/kubestead/restore -a ! -e /var/lib/kubestead/upload");
    await cluster.powerCut(server(0));
  }

  it("hold an upgrade back while they do not reach the bucket", async () => {
    await s3.start({ readOnly: true });
    const text = await cluster.failingUp({ "kubernetes.version": versions.current });
    expect(text).to.include("failed while taking a snapshot: it did not reach the S3 bucket");
    expect((await cluster.nodes())[server(0)].status.nodeInfo.kubeletVersion).to.equal(versions.previous);

    await s3.start();
    await cluster.up();
    const key = s3.keys().at(-1)!;
    expect(key).to.match(/^london\/before-upgrade-.*\.zip$/);
    snapshot = join(scratchDirectory("snapshot"), basename(key));
    writeFileSync(snapshot, readFileSync(join(s3.folder, key)));
  });

  it("are restored from S3, although the agent token has been rotated since", async () => {
    await cluster.up({ "rotate.agentToken": 1 });
    await restore(basename(snapshot));
    await cluster.powerCut(worker(0));
  });

  it("are restored from a file, and from the same one again", async () => {
    await restore(snapshot);
    await restore(snapshot);
  });

  it("are found as the latest", () => restore("latest"));
});

describe("a bucket that another cluster has written to", () => {
  let s3: Bucket;
  const theirs = ["etcd-snapshot", "scheduled-0123abcd", "on-demand"].flatMap((kind) =>
    [1, 2, 3].map((day) => `london-a/${kind}-london-a-server-0-${day}`),
  );
  before(async () => {
    s3 = await startS3();
    mkdirSync(join(s3.folder, "london-a"));
    for (const key of theirs) writeFileSync(join(s3.folder, key), "theirs");
  });
  after(() => s3.stop());

  const backup = { schedule: "@every 3s", retention: 1, s3: S3 };
  const cluster = liveCluster({ settings: { workerTemplate: undefined, "controlPlane.backup": backup } });

  it("keeps all of that, beside the new cluster's own in the folder of its name", async () => {
    const own = new Set<string>();
    await waitFor("three of its own", () => {
      for (const key of s3.keys()) if (key.startsWith("london-a/scheduled-") && !theirs.includes(key)) own.add(key);
      return own.size >= 3;
    });
    expect((await kubestead(cluster.stack, "snapshot", "save")).code).to.equal(0);
    expect(s3.keys())
      .to.include.members(theirs)
      .and.not.include([...own][0]);
  });

  it("fails the `up` that gives it a wrong key, and `status` then counts no snapshot", async () => {
    const text = await cluster.failingUp({ "controlPlane.backup.s3.accessKey": "MISTYPED" });
    expect(text).to.include("it did not reach the S3 bucket");
    expect(await cluster.failingUp({}), "and the next").to.include("it did not reach the S3 bucket");
    expect(JSON.parse((await kubestead(cluster.stack, "status", "--json")).stdout).lastSnapshot).to.equal(null);
    await cluster.up({ "controlPlane.backup.s3.accessKey": S3.accessKey });
  });
});
