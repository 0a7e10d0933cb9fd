import { expect } from "chai";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ApiError, callApi } from "../../components/hypervisor/proxmox/api/client";
import { Cluster } from "../addons/helm";
import { Kproximate } from "../addons/kproximate";
import { scratchDirectory, waitFor } from "../lab";
import { leaksIn } from "../lab/leaks";
import { GENERAL_POOL, liveCluster, planIn, says, server, worker } from "../life/live-cluster";
import { askInside, nodeOf, SHOP, volumesOn, WITH_LOGINS } from "./shop";

const persistence = { enabled: true };

/** As k3s has it. */
const LOCAL_PATH = {
  apiVersion: "storage.k8s.io/v1",
  kind: "StorageClass",
  metadata: { name: "local-path", annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
  provisioner: "rancher.io/local-path",
};

describe("volumes on Proxmox", () => {
  const cluster = liveCluster({
    proxmox: { ...WITH_LOGINS, hosts: ["london-a", "london-b"], sharedStorage: true },
    settings: {
      "proxmox.hosts": ["london-a", "london-b"],
      "kubernetes.serverConfig.disable": ["traefik"],
      workerTemplate: undefined,
      volumes: { datastores: ["local-lvm"], backup: false, reclaimPolicy: "Delete" },
      "charts.shop": { ...SHOP, values: { persistence } },
    },
  });

  /** Each class in turn that a claim would have been given while `event` ran. */
  async function classesOfNewClaims(event: Promise<unknown>) {
    const file = join(scratchDirectory("claim"), "claim.json");
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    writeFileSync(
      file,
      JSON.stringify({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "a" }, spec }),
    );
    const classes: string[] = [];
    const ended = event.then(() => true);
    while (!(await Promise.race([ended, sleep(1000)]))) {
      const flags = ["--dry-run=server", "--validate=false", "-o=jsonpath={.spec.storageClassName}"];
      const given = (await cluster.kubectl("create", "-f", file, ...flags)) || "none";
      if (classes.at(-1) !== given) classes.push(given);
    }
    return classes;
  }

  it("are made with a login that can do no more than it must, and that stays secret", async () => {
    expect(await askInside(cluster, "shop", "tea")).to.equal("hello: tea");
    expect(volumesOn(cluster, server(0)).scsi1).to.match(/^local-lvm:vm-9\d{8}-pvc-.*backup=0/);

    const { config } = await new Cluster(cluster.lab, cluster.outputs.kubeconfig).valuesOf("proxmox-csi-plugin");
    const [{ token_id: id, token_secret: secret, insecure, url }] = config.clusters;
    expect(insecure).to.equal(false);
    expect(leaksIn(await cluster.stack.state(), { secret })).to.eql([]);
    expect(url, "an address, since no pod can resolve a bare name").to.equal("https://192.168.100.2:8006/api2/json");
    await cluster.lab.proxmox.addStranger(100);
    const access = { endpoint: "https://london-a:8006", apiToken: `${id}=${secret}`, insecure: true };
    for (const [method, path] of [
      ["POST", "/nodes/london-a/qemu/9000/status/stop"],
      ["DELETE", "/nodes/london-a/qemu/9000"],
      ["GET", "/nodes/london-a/qemu/100/config"],
      ["GET", "/nodes/london-a/storage/shared/content"],
    ])
      expect(await callApi(access, method, path).catch(({ status }: ApiError) => status), path).to.equal(403);
  });

  it("keep their slot and their size when a node that is not drained gains a disk and memory", async () => {
    const before = volumesOn(cluster, server(0));
    await cluster.up({ "controlPlane.extraDisks": [{ size: "8G" }], "controlPlane.memory": "5G" });
    expect(volumesOn(cluster, server(0))).to.eql(before);
    expect(cluster.lab.proxmox.vm(9000).config.scsi30).to.include("size=8G");
    expect(await askInside(cluster, "shop")).to.equal("hello: tea");
    expect((await cluster.stack.preview("--refresh").orThrow()).changes).to.eql([]);
  });

  it("take a further storage and the defaults: `backup` for new ones, and Retain for all", async () => {
    await cluster.apply(LOCAL_PATH);
    const running = cluster.up({
      volumes: { datastores: ["local-lvm", "shared"] },
      "workers.general": { ...GENERAL_POOL, count: 2, hosts: ["london-b"], labels: { tier: "apps" } },
      "charts.till": { ...SHOP, values: { persistence, nodeSelector: { tier: "apps" } } },
    });
    const classes = await classesOfNewClaims(running);
    expect(classes.slice(classes.indexOf("none")), "while ours is replaced").to.eql(["none", "proxmox-local-lvm"]);
    expect((await running).text).to.include("backups still skip them: the volume of shop/shop");
    expect(await askInside(cluster, "till", "coin")).to.equal("hello: coin");
    expect(volumesOn(cluster, await nodeOf(cluster, "till")).scsi1).to.include("backup=1");
    await cluster.kubectl("get", "storageclass", "proxmox-shared");
    expect(await cluster.kubectl("get", "pv", "-o=jsonpath={..persistentVolumeReclaimPolicy}")).to.equal(
      "Retain Retain",
    );
  });

  it("keep a host's last worker, and their storage", async () => {
    const text = await cluster.failingUp({ "workers.general.count": 0, "volumes.datastores": ["shared"] }, []);
    expect(text)
      .to.include(`${worker(0)} cannot go: it holds the last way to the volume of till/till on london-b`)
      .and.match(/volumes.datastores: local-lvm still holds the volume of (shop|till)/)
      .and.not.include("Updating (");
    cluster.edit({ "workers.general.count": 2, "volumes.datastores": ["local-lvm", "shared"] });
  });

  it("leave a dead node only once its VM is off, through a killed run", async () => {
    const { proxmox } = cluster.lab;
    const dead = await nodeOf(cluster, "till");
    await cluster.on(dead, "systemctl kill --signal STOP k3s-agent ssh");
    await cluster.kubectl("wait", `node/${dead}`, "--for=condition=Ready=Unknown", "--timeout=120s");
    cluster.edit({ "workers.general.remove": [dead] });
    await cluster.killedUp(says("giving up its volumes"));
    expect(proxmox.vm(dead).running).to.equal(false);
    await cluster.up();
    expect(await askInside(cluster, "till")).to.equal("hello: coin");
    expect(proxmox.sharedDisks).to.eql([]);
  });

  it("outlive their chart, and are there when it comes back", async () => {
    expect(planIn(await cluster.up({ "charts.shop": undefined }))).to.eql([
      "delete from the cluster: the chart shop, but not its volume claims, which stay unused: shop/shop",
    ]);
    expect(await cluster.kubectl("get", "deployments,pvc", "-n=shop", "-o=name")).to.equal(
      "persistentvolumeclaim/shop\n",
    );
    await cluster.up({ "charts.shop": { ...SHOP, values: { persistence } } });
    expect(await askInside(cluster, "shop")).to.equal("hello: tea");
  });

  it("outlive the autoscaler's clones", async () => {
    await cluster.up({
      autoscaler: { maxNodes: 2 },
      "workerTemplate.vmId": 9001,
      "charts.till": undefined,
    });
    const helm = new Cluster(cluster.lab, cluster.outputs.kubeconfig);
    const scaler = new Kproximate(cluster.lab, await helm.valuesOf("kproximate"));
    const clone = await scaler.scaleUp();
    await cluster.lab.waitUntilReady(helm.kubeconfig, clone);
    await cluster.kubectl("cordon", server(0));
    await cluster.kubectl("delete", "pods", "--all", "-n=shop", "--force");
    await waitFor("the volume to move", () => Object.keys(volumesOn(cluster, clone)).length > 0, {
      timeoutMs: 240_000,
    });
    await cluster.kubectl("uncordon", server(0));
    expect(await askInside(cluster, "shop")).to.equal("hello: tea");
    await cluster.up({ autoscaler: undefined });
    expect(cluster.lab.proxmox.vms.filter(({ name }) => name.startsWith(scaler.config.kpNodeNamePrefix))).to.eql([]);
    expect(await askInside(cluster, "shop")).to.equal("hello: tea");
    expect(cluster.lab.proxmox.sharedDisks).to.eql([]);
  });
});
