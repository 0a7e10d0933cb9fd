import { expect } from "chai";
import { once } from "node:events";
import { connect } from "node:net";
import { waitFor } from "../lab";
import { gateway, storageNetwork } from "../lab/network";
import { API_ADDRESS, GENERAL_POOL, liveCluster, planIn, server, SERVERS, worker } from "../life/live-cluster";
import { answerAt, SHOP } from "../service/shop";

/** On the nodes' own subnet, and on another. */
const [NEIGHBOUR, FAR] = ["192.168.100.3", storageNetwork.gateway];
const SERVICE = "192.168.100.240";

async function isOpen(localAddress: string, host: string, port: number) {
  const socket = connect({ host, port, localAddress });
  const connected = once(socket, "connect", { signal: AbortSignal.timeout(2000) }).finally(() => socket.destroy());
  return connected.then(
    () => true,
    () => false,
  );
}

describe("a firewall on three servers and a worker, with a floating address and MetalLB", () => {
  const cluster = liveCluster({
    settings: {
      "controlPlane.count": 3,
      "kubernetes.apiAddress": API_ADDRESS,
      "kubernetes.serverConfig.disable": ["traefik"],
      "workers.general": GENERAL_POOL,
      workerTemplate: undefined,
      loadBalancer: { addresses: [SERVICE] },
      "charts.shop": SHOP,
    },
  });
  let nodePort: number;
  const openPorts = async (from: string, host: string) => {
    const ports = [22, 2379, 2380, 6443, 10250, nodePort];
    const answers = await Promise.all(ports.map((port) => isOpen(from, host, port)));
    return ports.filter((_, index) => answers[index]);
  };
  async function expectClosed(host: string) {
    expect(await openPorts(NEIGHBOUR, host), "from a neighbour").to.eql([]);
    expect(await openPorts(FAR, host), "from the second subnet").to.eql([6443, nodePort]);
    for (const from of [NEIGHBOUR, FAR])
      await waitFor("the Service", () => isOpen(from, SERVICE, 80), { timeoutMs: 60_000 });
    expect([await isOpen(FAR, API_ADDRESS, 6443), await isOpen(NEIGHBOUR, API_ADDRESS, 6443)]).to.eql([true, false]);
  }

  it("is applied in place, and closes what was open", async () => {
    await cluster.kubectl("patch", "service", "-n=shop", "shop", '--patch={"spec": {"type": "LoadBalancer"}}');
    await answerAt(SERVICE);
    nodePort = Number(await cluster.kubectl("get", "service", "-n=shop", "shop", "-o=jsonpath={..nodePort}"));
    expect(await openPorts(NEIGHBOUR, SERVERS[0])).to.have.length(6);
    const result = await cluster.up({
      firewall: { ssh: [gateway], api: [gateway, "172.16.5.0/24"], nodePorts: [FAR] },
    });
    expect(planIn(result).join()).to.match(/^update in place: .* \(firewall\)$/);
    await expectClosed(SERVERS[0]);
  });

  it("locks nobody out", async () => {
    expect(await cluster.failingUp({ "firewall.ssh": [FAR] })).to.include(`this run's SSH comes from ${gateway}`);
    await cluster.up({ "firewall.ssh": [gateway] });
    expect(await isOpen(FAR, SERVERS[0], 22)).to.equal(false);
  });

  it("is there after a reboot, while one server holds the floating address", async () => {
    await cluster.powerCut(server(1));
    await waitFor("kube-proxy", () => isOpen(FAR, SERVERS[1], nodePort), { timeoutMs: 60_000 });
    await expectClosed(SERVERS[1]);
    const addresses = await Promise.all(
      [0, 1, 2].map((ordinal) => cluster.on(server(ordinal), "ip -4 -brief address")),
    );
    expect(addresses.filter((text) => text.includes(`${API_ADDRESS}/32`))).to.have.length(1);
  });

  it("lets a node in until it has left, and a clone in that has one too", async () => {
    await cluster.up({
      "workers.general.count": 0,
      workerTemplate: { vmId: 9900 },
      "firewall.nodes": ["192.168.100.100-199"],
    });
    expect(await cluster.nodes()).to.not.have.property(worker(0));
    expect(await cluster.on(server(0), "nft list table inet kubestead")).to.not.include(GENERAL_POOL.address);
    await cluster.lab.proxmox.cloneByHand(9900, "by-hand", { full: 1 });
    await cluster.lab.waitUntilReady(cluster.outputs.kubeconfig, "by-hand");
    const address = await cluster.kubectl("get", "node", "by-hand", "-o=jsonpath={.status.addresses[0].address}");
    expect([
      await isOpen(gateway, address, 22),
      await isOpen(FAR, address, 22),
      await isOpen(FAR, address, 10250),
    ]).to.eql([true, false, false]);
    expect(await openPorts(NEIGHBOUR, SERVERS[0])).to.eql([]);
  });

  it("goes with its section", async () => {
    expect(planIn(await cluster.up({ firewall: undefined })).join()).to.include("no more firewall");
    expect(await openPorts(NEIGHBOUR, SERVERS[0])).to.have.length(6);
    await cluster.on(server(0), "! nft list tables | grep kubestead && ! systemctl is-enabled kubestead-firewall");
  });
});
