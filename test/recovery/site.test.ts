import { expect } from "chai";
import type { Stack } from "../lab";
import { credentialsOf } from "../life/api-watch";
import { flavours } from "../life/distributions";
import { GENERAL_POOL, LiveCluster, liveCluster, planIn, says, server, worker } from "../life/live-cluster";
import { WITH_LOGINS } from "../service/shop";
import {
  BACKUP,
  backupsOf,
  booksOf,
  command,
  database,
  DEAD_WEBHOOK,
  expectTrueAttachments,
  STATE_IN_BUCKET,
  fileApp,
  filesOf,
  inApp,
  logOf,
  namespace,
  withBucket,
  writeFiles,
} from "./apps";

const [PAGES, DB, CACHE, THUMBS] = ["wiki/pages", "shop/db", "cache/local", "cache/disk"];

for (const flavour of flavours) {
  describe(`${flavour.name}: a site with files on a Proxmox disk, and PostgreSQL under writes on local-path`, () => {
    const s3 = withBucket();
    const settings = {
      "workers.general": GENERAL_POOL,
      volumes: { datastores: ["local-lvm"] },
      backup: { ...BACKUP, claims: { "cache/*": false } },
      ...(flavour.name === "kubeadm" && { manifests: ["test/lab/k3s/bundled/local-storage.yaml"] }),
    };
    const cluster = liveCluster({ flavour, proxmox: WITH_LOGINS, settings, env: STATE_IN_BUCKET });
    const newStack = (more = {}, name?: string): Promise<Stack> =>
      cluster.lab.stack({ name, settings: { ...flavour.settings(cluster.lab), ...settings, ...more } });
    const elsewhere = {
      "controlPlane.vmId": 8000,
      "controlPlane.address": "192.168.100.40",
      "workers.general": undefined,
      workerTemplate: undefined,
    };
    let files: string;
    let saved: number;

    async function expectData(of: LiveCluster) {
      expect(await filesOf(of, PAGES)).to.equal(files);
      expect(await logOf(of, PAGES), "it never ran on an empty volume").to.equal("found\n");
      const { transactions, areBalanced } = await booksOf(of, DB);
      expect([transactions >= saved, areBalanced]).to.eql([true, true]);
      await inApp(of, DB, "psql -h /tmp -c 'table orders'");
    }

    async function expectShop() {
      await expectData(cluster);
      for (const app of [CACHE, THUMBS]) await inApp(cluster, app, "touch /data/writable");
      expect(Object.keys(await cluster.nodes()), "no ghost").to.have.members([server(0), worker(0)]);
      await expectTrueAttachments(cluster);
    }

    it("is saved, with a clone and a webhook, and its state is in the bucket too", async () => {
      await cluster.apply(
        ...["wiki", "shop", "cache"].map((name) => namespace(name)),
        ...[fileApp(PAGES, "proxmox-local-lvm"), database(DB, "local-path")],
        ...[fileApp(CACHE, "local-path"), fileApp(THUMBS, "proxmox-local-lvm")],
      );
      await writeFiles(cluster, PAGES);
      files = await filesOf(cluster, PAGES);
      saved = (await booksOf(cluster, DB)).transactions;
      await inApp(cluster, DB, "psql -h /tmp -c 'create table orders ()'");
      await cluster.apply({ apiVersion: "v1", kind: "Node", metadata: { name: "a-clone" } }, DEAD_WEBHOOK);
      await command(cluster, "backup", "now");
      expect(s3.bucket.keys()).to.include("state/.pulumi/stacks/kubestead/london-a.json");
    });

    it("is not started empty on new hosts", async () => {
      await cluster.lab.loseSite(cluster.stack);
      expect(await cluster.failingUp({}, [])).to.include("restoreFrom");
      expect(cluster.lab.proxmox.vms).to.eql([]);
    });

    it("comes back in one `up`, which names the backup", async () => {
      const { id } = (await backupsOf(cluster)).at(-1)!;
      const result = await cluster.up({ restoreFrom: "latest" }, { flags: [], watched: [] });
      expect(planIn(result).join()).to.match(new RegExp(`restore: the backup ${id} \\(from .* ago, .* is lost`));
      await expectShop();
    });

    it("stays as it is while `latest` is in the file", async () => {
      await cluster.kubectl("create", "configmap", "since-the-restore");
      const { changes } = await cluster.stack.preview().orThrow();
      expect(changes.map(({ op, name }) => `${op} ${name}`)).to.eql([]);
      expect(planIn(await cluster.up())).to.eql([]);
      await cluster.kubectl("get", "configmap", "since-the-restore");
      await command(cluster, "backup", "now");
    });

    it("is recognised by a stack that has no state, which makes no twin and restores nothing", async () => {
      const refusal = async (more = {}) => {
        const { code, text } = await (await newStack(more)).preview();
        expect(code, text).to.not.equal(0);
        return text;
      };
      expect(await refusal()).to.include("the state is lost: bring it back");
      const otherIds = { ...elsewhere, "controlPlane.address": "192.168.100.10" };
      expect(await refusal(otherIds)).to.include(`${server(0)} on london-a has it`);
      expect(await refusal({ ...elsewhere, restoreFrom: "latest" })).to.include("etcd is never restored beside it");
    });

    it("is copied with a key that only reads, and the copy can reach nothing of it", async () => {
      await s3.bucket.start({ readOnly: true });
      const copy = new LiveCluster(flavour);
      copy.lab = cluster.lab;
      const copyFrom = { ...BACKUP, s3: { ...BACKUP.s3, folder: "london-a" } };
      const manifests = [
        ...(settings.manifests ?? []),
        ...[namespace("wiki"), fileApp(PAGES, "proxmox-local-lvm"), namespace("shop"), database(DB, "local-path")],
      ];
      const own = {
        ...elsewhere,
        name: "staging",
        backup: undefined,
        copyFrom,
        manifests,
        "controlPlane.protect": false,
      };
      copy.stack = await newStack({ ...own, "volumes.reclaimPolicy": "Delete" }, "staging");
      const disks = cluster.lab.proxmox.volumes().filter((id) => id.includes("pvc-"));
      expect(planIn(await copy.stack.up("--skip-preview").orThrow()).join()).to.include("copy: 3 claims of the backup");
      await copy.witness();
      await expectData(copy);
      expect(credentialsOf(copy.outputs.kubeconfig).ca).to.not.equal(credentialsOf(cluster.outputs.kubeconfig).ca);

      await copy.kubectl("delete", "namespace", "wiki", "--request-timeout=0");
      await copy.stack.destroy("--skip-preview").orThrow();
      expect(cluster.lab.proxmox.volumes()).to.include.members(disks);
      expect(await filesOf(cluster, PAGES)).to.equal(files);
      await s3.bucket.start();
    });

    it("comes back in a new stack, although the first try is killed", async () => {
      const { serverToken } = cluster.outputs;
      await cluster.lab.loseSite();
      cluster.stack = await newStack();
      expect(await cluster.failingUp({}, [])).to.include("set restoreFrom: latest");
      cluster.edit({ restoreFrom: "latest" });
      await cluster.killedUp(says("loading the data of etcd"));
      await cluster.killedUp(says("restoring wiki/"));
      await cluster.up({}, { watched: [] });
      await expectShop();
      await cluster.kubectl("get", "configmap", "since-the-restore");
      expect(cluster.outputs.serverToken).to.equal(serverToken);
    });

    it("keeps its token when the setting goes, and takes a clone", async () => {
      expect(planIn(await cluster.up({ restoreFrom: undefined }))).to.eql([]);
      await cluster.powerCut(server(0));
      await cluster.cloneJoins("by-hand");
    });
  });
}
