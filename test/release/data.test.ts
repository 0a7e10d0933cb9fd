// What the new defaults do to the data of a stack from state format 3.
import { expect } from "chai";
import { kubestead } from "../lab";
import { type Bucket, S3, startS3 } from "../lab/s3";
import { API_ADDRESS, liveCluster, planIn } from "../life/live-cluster";
import { askInside, SHOP, WITH_LOGINS } from "../service/shop";
import { takeOver } from "./takeover";

describe("a released stack with a volume", () => {
  const cluster = liveCluster({
    released: 3,
    proxmox: WITH_LOGINS,
    settings: {
      "kubernetes.serverConfig.disable": ["traefik"],
      "guest.commands": ["touch /root/runs"],
      workerTemplate: undefined,
      "volumes.datastores": ["local-lvm"],
      "charts.shop": { ...SHOP, values: { persistence: { enabled: true } } },
    },
  });

  it("has that retained from now on, and its app runs on", async () => {
    expect(await askInside(cluster, "shop", "tea")).to.equal("hello: tea");
    const pods = () => cluster.kubectl("get", "pods", "-n=shop", "-o=name");
    const before = await pods();
    expect(await takeOver(cluster)).to.include("the volume of shop/shop (from now on its disk outlives its claim)");
    expect(await cluster.kubectl("get", "pv", "-o=jsonpath={..persistentVolumeReclaimPolicy}")).to.equal("Retain");
    expect([await pods(), await askInside(cluster, "shop")]).to.eql([before, "hello: tea"]);
  });
});

describe("a released stack whose snapshots are at the top of a bucket, with their Secrets in clear", () => {
  let s3: Bucket;
  before(async () => void (s3 = await startS3()));
  after(() => s3.stop());

  const settings = { workerTemplate: undefined, "kubernetes.apiAddress": API_ADDRESS, "controlPlane.backup.s3": S3 };
  const cluster = liveCluster({ released: 3, settings: { ...settings, "guest.commands": ["touch /root/runs"] } });

  it("goes on writing there, and takes further servers", async () => {
    await cluster.kubectl("create", "secret", "generic", "vault", "--from-literal=key=open");
    await takeOver(cluster);
    expect(planIn(await cluster.up({ "controlPlane.count": 3 })).join()).to.include("create: ");
    expect((await kubestead(cluster.stack, "snapshot", "save")).code).to.equal(0);
    expect(s3.keys().filter((key) => key.includes("/"))).to.eql([]);
  });

  it("is restored from there by a new stack", async () => {
    for (const { id } of cluster.lab.proxmox.vms) await cluster.lab.proxmox.deleteByHand(id);
    cluster.stack = await cluster.lab.stack({
      settings: { ...settings, "controlPlane.restore": s3.keys().at(-1) },
      secrets: { "controlPlane.serverToken": cluster.outputs.serverToken },
    });
    await cluster.up({}, { watched: [] });
    expect(atob(await cluster.kubectl("get", "secret", "vault", "-o=jsonpath={.data.key}"))).to.equal("open");
  });
});
