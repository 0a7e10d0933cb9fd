// A small shop, from an empty host, as examples/Pulumi.service.yaml has it.
import { expect } from "chai";
import { kubestead, run, waitFor } from "../lab";
import { liveCluster, planIn } from "../life/live-cluster";
import { answerAt, askAt, nodeOf, SHOP, volumesOn, WITH_LOGINS } from "./shop";

const ADDRESS = "192.168.100.240";

describe("a service with an address and a volume", () => {
  const cluster = liveCluster({ file: "examples/Pulumi.service.yaml", proxmox: WITH_LOGINS, deployed: false });
  const volumes = () => cluster.lab.proxmox.volumes().filter((id) => id.includes("-pvc-"));
  const addressOfTraefik = () =>
    cluster.kubectl("get", "service", "-n=kube-system", "traefik", "-o=jsonpath={.status.loadBalancer.ingress[0].ip}");

  async function announcer() {
    const { stdout } = await run("ip", ["neighbour", "show", ADDRESS]);
    return cluster.lab.proxmox.vms.find(({ mac }) => stdout.includes(mac!.toLowerCase()))!;
  }

  it("is previewed as the example has it", async () => {
    const { changes } = await cluster.stack.preview().orThrow();
    expect(changes.map(({ name }) => name)).to.include.members(["cluster-chart-grafana"]);
  });

  it("takes an order through Traefik after one `up`, and keeps it on a disk of Proxmox", async () => {
    const values = {
      nodeSelector: { tier: "apps" },
      persistence: { enabled: true },
      ingress: { host: "shop.example" },
    };
    cluster.edit({ charts: undefined, "charts.shop": { ...SHOP, values } });
    await cluster.stack.up("--skip-preview").orThrow();
    await cluster.witness();
    await answerAt(ADDRESS);
    expect(await askAt(ADDRESS, "tea")).to.equal("hello: tea");
    expect(volumesOn(cluster, await nodeOf(cluster, "shop")).scsi1)
      .to.include(volumes()[0])
      .and.include("backup=1");
  });

  it("is answered by another node when the one that announces its address is killed", async () => {
    const { proxmox } = cluster.lab;
    const first = await announcer();
    // With one replica of each, their node's death would be an outage of theirs, and not of the address.
    await cluster.kubectl("cordon", first.name);
    const onIt = ["--all-namespaces", `--field-selector=spec.nodeName=${first.name}`];
    await cluster.kubectl("delete", "pods", ...onIt, "--selector=app in (shop,traefik)", "--grace-period=1");
    await cluster.kubectl(
      "wait",
      "pods",
      "--all-namespaces",
      "--selector=app in (shop,traefik)",
      "--for=condition=Ready",
    );
    await cluster.kubectl("uncordon", first.name);
    await answerAt(ADDRESS);
    expect(await announcer()).to.equal(first);

    await proxmox.powerOff(first.id);
    const killedAt = Date.now();
    expect(await answerAt(ADDRESS)).to.equal("hello: tea");
    console.log(`      the address moved in ${((Date.now() - killedAt) / 1000).toFixed(1)} s`);
    expect(await announcer()).to.not.equal(first);
    await cluster.up();
  });

  it("keeps its address and its data when its worker is rebuilt, and then removed", async () => {
    const [name, before] = [await nodeOf(cluster, "shop"), volumes()];
    const system = cluster.lab.proxmox.systemOf(name);
    await cluster.up({ "maintenance.rebuild": { [name]: 1 } });
    expect(cluster.lab.proxmox.systemOf(name)).to.not.equal(system);
    expect(await answerAt(ADDRESS)).to.equal("hello: tea");

    await cluster.up({ maintenance: undefined, "workers.general.remove": [await nodeOf(cluster, "shop")] });
    await answerAt(ADDRESS);
    expect(await askAt(ADDRESS, "cake")).to.equal("hello: tea cake");
    expect([volumes(), cluster.lab.proxmox.sharedDisks]).to.eql([before, []]);
  });

  it("serves on through a bad value, which is then taken back", async () => {
    expect(await cluster.failingUp({ "charts.shop.values.replicas": -1 })).to.match(
      /Upgrade "shop" failed: .*spec.replicas: Invalid value: -1/,
    );
    expect(await askAt(ADDRESS)).to.equal("hello: tea cake");
    await cluster.up({ "charts.shop.values.replicas": undefined });
    expect(await askAt(ADDRESS)).to.equal("hello: tea cake");
  });

  it("changes nothing in an unchanged `up`, and `status` shows the volume", async () => {
    await cluster.stack.up("--skip-preview", "--expect-no-changes").orThrow();
    const { stdout } = await kubestead(cluster.stack, "status");
    const row = ["shop/shop", "1Gi", "london-a", await nodeOf(cluster, "shop"), volumes()[0]];
    expect(stdout).to.match(new RegExp(`^${row.join(" +")}$`, "m"));
  });

  it("is named in the plan when the range is narrowed past its address, and gets another", async () => {
    const result = await cluster.up({ "loadBalancer.addresses": "192.168.100.248/29" });
    expect(planIn(result)).to.eql([
      `delete from the cluster: the address ${ADDRESS}, which the Service kube-system/traefik has`,
    ]);
    await waitFor("a new address", async () => (await addressOfTraefik()) === "192.168.100.248", { intervalMs: 1000 });
    expect(await answerAt("192.168.100.248")).to.equal("hello: tea cake");
  });

  it("leaves only its volume after destroy, and names it", async () => {
    const { proxmox } = cluster.lab;
    const before = volumes();
    cluster.edit({ "controlPlane.protect": false });
    const { text } = await cluster.stack.destroy("--run-program", "--skip-preview").orThrow();
    expect([proxmox.vms, proxmox.files(), proxmox.volumes()]).to.eql([[], [], before]);
    expect(text).to.include(`${before[0]} on london-a`);
    expect([...proxmox.access.users.keys(), ...proxmox.access.roles.keys()].join()).to.not.include("csi-");
  });
});
