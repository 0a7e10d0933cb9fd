// What people and hosts do to a chart with a volume.
import { expect } from "chai";
import { kubestead, waitFor } from "../lab";
import { GENERAL_POOL, HOSTS, liveCluster, planIn } from "../life/live-cluster";
import { askInside, nodeOf, SHOP, volumesOn, WITH_LOGINS } from "./shop";

describe("a chart with a volume on shared storage", () => {
  const cluster = liveCluster({
    proxmox: { ...WITH_LOGINS, hosts: HOSTS, sharedStorage: true },
    settings: {
      "proxmox.hosts": HOSTS,
      "kubernetes.serverConfig.disable": ["traefik"],
      "workers.general": { ...GENERAL_POOL, count: 2, hosts: HOSTS.slice(1), labels: { tier: "apps" } },
      workerTemplate: undefined,
      "volumes.datastores": ["shared"],
      "charts.shop": { ...SHOP, values: { persistence: { enabled: true }, nodeSelector: { tier: "apps" } } },
    },
  });
  const disks = () => cluster.lab.proxmox.volumes().filter((id) => id.includes("-pvc-"));
  const verdicts = async () => {
    const checks = JSON.parse((await kubestead(cluster.stack, "verify", "--no-clone", "--json")).stdout);
    return Object.fromEntries(checks.map(({ check, result }) => [check, result]));
  };

  it("has the CSI plugin's job, which carries its token, run on a server", async () => {
    const job = ["-n=kube-system", "--selector=job-name=helm-install-proxmox-csi-plugin"];
    expect(await cluster.kubectl("get", "pods", ...job, "-o=jsonpath={..nodeName}")).to.equal("london-a-server-0");
  });

  it("takes an upgrade after a `kubectl scale`", async () => {
    expect(await askInside(cluster, "shop", "tea")).to.equal("hello: tea");
    await cluster.kubectl("scale", "-n=shop", "deployment/shop", "--replicas=0");
    await cluster.up({ "charts.shop.values.greeting": "hi" });
    expect(await askInside(cluster, "shop")).to.equal("hi: tea");
    expect(await verdicts()).to.include({ Charts: "ok", Volumes: "ok" });
  });

  it("keeps its disk when its namespace is deleted, and `status` and `verify` tell of it", async () => {
    await cluster.kubectl("delete", "namespace", "shop", "--wait=false");
    await cluster.kubectl("wait", "--for=delete", "namespace/shop", "--timeout=120s");
    await cluster.kubectl("wait", "pv", "--all", "--for=jsonpath={.status.phase}=Released");
    expect((await kubestead(cluster.stack, "status")).stdout)
      .to.match(new RegExp(`^shop/shop \\(released\\) .* ${disks()[0]}$`, "m"))
      .and.include("kubectl patch pv pvc-");
    expect(await verdicts()).to.include({ Charts: "FAIL", Volumes: "warn" });
  });

  it("is then installed again by an `up` with no edit, and has its data", async () => {
    expect(planIn(await cluster.up())).to.eql([
      "reinstall: the chart shop (its release is gone, it gets back the volumes of shop/shop, any other claim starts empty)",
    ]);
    expect(await askInside(cluster, "shop")).to.equal("hi: tea");
    expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
  });

  it("fails the `up` after which the CSI plugin cannot reach Proxmox, with the plugin's own reason", async () => {
    expect(await cluster.failingUp({ "volumes.endpoint": "https://192.168.100.2:8007", "timeouts.ready": "60s" }))
      .to.include("failed while waiting for the CSI plugin to reach Proxmox")
      .and.include("connection refused");
    await cluster.up({ "volumes.endpoint": undefined, "timeouts.ready": undefined });
  });

  it("has its volume leave a dead host that is listed, once Proxmox can tell that the host is down", async () => {
    const { proxmox } = cluster.lab;
    const dead = await nodeOf(cluster, "shop");
    const { host } = proxmox.vm(dead);
    await proxmox.stopHost(host);
    await cluster.kubectl("wait", `node/${dead}`, "--for=condition=Ready=Unknown", "--timeout=120s");
    cluster.edit({ "maintenance.hosts": [host] });
    proxmox.faults.noQuorum = true;
    expect((await cluster.stack.preview()).text).to.include(
      `its volumes wait: ${dead} (the volume of shop/shop, since Proxmox has no quorum`,
    );
    proxmox.faults.noQuorum = false;
    expect(planIn(await cluster.up())).to.include(
      `detach: ${dead} (the volume of shop/shop, for another node to take)`,
    );
    expect(await askInside(cluster, "shop")).to.equal("hi: tea");

    expect(proxmox.sharedDisks).to.eql([]);

    // Nobody could edit that VM while its host was down, so it starts with the disk.
    await proxmox.startHost(host);
    await cluster.up({ "maintenance.hosts": undefined });
    expect(volumesOn(cluster, dead)).to.eql({});
  });

  it("names the copy that a restored VM has in a volume's slot, and takes it for no disk of the node", async () => {
    const { proxmox } = cluster.lab;
    const copy = { scsi9: "local-lvm:1,wwn=0x5056432d49443039" };
    await proxmox.pvesh("POST", "/nodes/london-a/qemu/9000/config", copy);
    const result = await cluster.stack.preview().orThrow();
    expect(result.text).to.include("london-a-server-0 has come back from a backup with copies in its volumes' slots");
    expect(planIn(result)).to.eql([]);
  });

  it("is told of by `status` and `verify` when its disk has been deleted in Proxmox", async () => {
    await cluster.lab.proxmox.pvesh("DELETE", `/nodes/london-a/storage/shared/content/${disks()[0]}`);
    await waitFor("the disk to go", () => disks().length === 0);
    const { code, stdout } = await kubestead(cluster.stack, "status");
    expect([code, stdout.includes("(missing)")]).to.eql([1, true]);
    expect(await verdicts()).to.include({ Volumes: "FAIL" });
  });
});

describe("a cluster that gains `loadBalancer`", () => {
  const cluster = liveCluster({
    settings: { "kubernetes.serverConfig.disable": ["traefik"], workerTemplate: undefined },
  });

  it("can still delete the Services that k3s's own load balancer had", async () => {
    await cluster.kubectl("create", "service", "loadbalancer", "old", "--tcp=80");
    await cluster.kubectl("wait", "service/old", "--for=jsonpath={.metadata.finalizers[0]}");
    await cluster.up({ "loadBalancer.addresses": "192.168.100.240" });
    await cluster.kubectl("delete", "service/old", "--timeout=10s");
    expect(await cluster.kubectl("get", "services", "-o=name")).to.equal("service/kubernetes\n");
  });
});
