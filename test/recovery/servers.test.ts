import { expect } from "chai";
import { flavours } from "../life/distributions";
import { API_ADDRESS, liveCluster, planIn, says, server, SERVERS } from "../life/live-cluster";
import { WITH_LOGINS } from "../service/shop";
import {
  BACKUP,
  backupsOf,
  command,
  expectTrueAttachments,
  fileApp,
  filesOf,
  inApp,
  logOf,
  namespace,
  withBucket,
  writeFiles,
} from "./apps";

const [PAGES, NOTES, PHOTOS] = ["wiki/pages", "notes/notes", "photos/photos"];

function pinned(app: ReturnType<typeof fileApp>, node: string) {
  Object.assign(app.spec.template.spec, { nodeSelector: { "kubernetes.io/hostname": node } });
  return app;
}

for (const flavour of flavours) {
  describe(`${flavour.name}: three servers with volumes`, () => {
    withBucket();
    const cluster = liveCluster({
      flavour,
      proxmox: WITH_LOGINS,
      settings: {
        workerTemplate: undefined,
        "controlPlane.count": 3,
        "kubernetes.apiAddress": API_ADDRESS,
        volumes: { datastores: ["local-lvm"] },
        backup: BACKUP,
        ...(flavour.name === "kubeadm" && { manifests: ["test/lab/k3s/bundled/local-storage.yaml"] }),
      },
    });
    const files: Record<string, string> = {};
    const hasConfigMap = async (name: string) =>
      (await cluster.kubectl("get", "configmap", name, "--ignore-not-found")) !== "";
    const expectFiles = async () => {
      for (const [app, listing] of Object.entries(files)) expect(await filesOf(cluster, app), app).to.equal(listing);
    };
    let id: string;
    let stateBefore: string;

    it("are saved", async () => {
      await cluster.apply(
        ...["wiki", "notes", "photos"].map((name) => namespace(name)),
        pinned(fileApp(PAGES, "proxmox-local-lvm"), server(1)),
        pinned(fileApp(NOTES, "local-path"), server(0)),
        pinned(fileApp(PHOTOS, "local-path"), server(2)),
      );
      for (const app of [PAGES, NOTES, PHOTOS]) {
        await writeFiles(cluster, app);
        files[app] = await filesOf(cluster, app);
      }
      await command(cluster, "backup", "now");
      ({ id } = (await backupsOf(cluster)).at(-1)!);
      stateBefore = await cluster.stack.state();
    });

    it("refuse a survivor while the others run", async () => {
      expect(await cluster.failingUp({ "controlPlane.survivor": server(1) })).to.include("switch off the others");
      cluster.edit({ "controlPlane.survivor": undefined });
    });

    it("take a restore of etcd in place, with one of them off; living volumes stay, and a deleted one comes back", async () => {
      for (const app of [PAGES, PHOTOS]) {
        await inApp(cluster, app, "echo newer >/data/newer; sync");
        files[app] = await filesOf(cluster, app);
      }
      await cluster.kubectl("create", "configmap", "after-the-backup");
      await cluster.kubectl("delete", "namespace", "notes", "--request-timeout=0");
      await cluster.lab.proxmox.powerOff(9002);
      const systems = () => SERVERS.map((_, ordinal) => cluster.lab.proxmox.systemOf(server(ordinal)));
      const before = systems();

      cluster.edit({ restoreFrom: id });
      await cluster.killedUp(says(`${server(1)}: stopping etcd`));
      expect(planIn(await cluster.up({}, { flags: [], watched: [] })).join()).to.include(`restore: the backup ${id}`);
      expect(systems()).to.have.ordered.members(before);
      expect(await cluster.etcdMembers()).to.eql(SERVERS);
      expect(await hasConfigMap("after-the-backup")).to.equal(false);
      await expectFiles();
      expect(await logOf(cluster, NOTES)).to.equal("found\n");
      await expectTrueAttachments(cluster);
    });

    it("do it once, also with the state from before it", async () => {
      await cluster.kubectl("create", "configmap", "after-the-restore");
      expect(planIn(await cluster.up())).to.eql([]);
      await cluster.stack.importState(stateBefore);
      expect((await cluster.up()).text).to.include(`to do it again, write ${id}#2`);
      expect(await hasConfigMap("after-the-restore")).to.equal(true);
    });

    it("go on from one survivor, with its newer data, when one is gone and one is off", async () => {
      await command(cluster, "backup", "now");
      await cluster.kubectl("create", "configmap", "in-no-backup");
      await cluster.lab.proxmox.deleteByHand(9000);
      await cluster.lab.proxmox.powerOff(9002);
      const result = await cluster.up({ "controlPlane.survivor": server(1) }, { flags: [], watched: [] });
      expect(planIn(result).join()).to.include(`restore: etcd on ${server(1)} alone`);
      expect(await cluster.etcdMembers()).to.eql(SERVERS);
      expect(await hasConfigMap("in-no-backup")).to.equal(true);
      await expectFiles();
      expect(await logOf(cluster, NOTES)).to.equal("found\n");
      await expectTrueAttachments(cluster);
      expect(planIn(await cluster.up())).to.eql([]);
    });
  });
}
