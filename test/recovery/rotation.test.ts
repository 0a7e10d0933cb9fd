import { expect } from "chai";
import { liveCluster, server } from "../life/live-cluster";
import { WITH_LOGINS } from "../service/shop";
import { BACKUP, backupsOf, command, fileApp, filesOf, namespace, withBucket, writeFiles } from "./apps";

const APP = "wiki/pages";

describe("backups and rotations", () => {
  withBucket();
  const cluster = liveCluster({
    proxmox: WITH_LOGINS,
    settings: { workerTemplate: undefined, volumes: { datastores: ["local-lvm"] }, backup: BACKUP },
  });
  const tokens = () =>
    [...cluster.lab.proxmox.access.tokens.keys()].flatMap((id) => (id.startsWith("csi-") ? id.split("!")[1] : []));
  const isAdmin = async (kubeconfig: string) => (await cluster.lab.kubectl(kubeconfig, "get", "--raw=/api")).code === 0;
  let [id, leaked] = ["", ""];

  it("replaces the plugin's token, and leaves the key for Secrets to a later k3s", async () => {
    await command(cluster, "backup", "now");
    [id, leaked] = [(await backupsOf(cluster)).at(-1)!.id, cluster.outputs.kubeconfig];
    const { text } = await cluster.up({ rotate: { kubeconfig: 1, serverToken: 1, addonTokens: 1 } });
    expect(text).to.include("the key for Secrets is renewed after an upgrade");
    expect(tokens()).to.eql(["csi-1"]);
    expect(await isAdmin(leaked)).to.equal(false);
  });

  it("restores a backup from before, and rotates again in the same run", async () => {
    const { serverToken } = cluster.outputs;
    await cluster.up({ restoreFrom: id });
    expect(await isAdmin(leaked)).to.equal(false);
    expect(await cluster.on(server(0), "cat /var/lib/rancher/k3s/server/token")).to.equal(`${serverToken}\n`);
  });

  it("restores one from after, on new hosts", async () => {
    await cluster.apply(namespace("wiki"), fileApp(APP, "proxmox-local-lvm"));
    await writeFiles(cluster, APP);
    const files = await filesOf(cluster, APP);
    await command(cluster, "backup", "now");
    await cluster.lab.loseSite(cluster.stack);
    expect((await cluster.up({ restoreFrom: "latest" })).text).to.not.include("rotate: ");
    expect(await filesOf(cluster, APP)).to.equal(files);
  });
});
