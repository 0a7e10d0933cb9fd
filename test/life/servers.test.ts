import { expect } from "chai";
import { waitFor } from "../lab";
import { answers } from "./api-watch";
import { flavours } from "./distributions";
import {
  API_ADDRESS,
  expectInTurn,
  GENERAL_POOL,
  liveCluster,
  planIn,
  rolls,
  server,
  SERVERS,
  worker,
} from "./live-cluster";

for (const flavour of flavours) {
  describe(`${flavour.name}: three servers`, () => {
    const hosts = ["london-a", "london-b", "london-c"];
    const cluster = liveCluster({
      flavour,
      proxmox: { hosts },
      settings: {
        "proxmox.hosts": hosts,
        "kubernetes.version": flavour.versions.previous,
        "kubernetes.apiAddress": API_ADDRESS,
        "workers.general": GENERAL_POOL,
        workerTemplate: undefined,
      },
    });
    const servers = [0, 1, 2].map(server);
    const holdsApiAddress = async (n: number) =>
      (await cluster.on(server(n), "ip -4 -o address")).includes(`${API_ADDRESS}/`);

    async function holderOfApiAddress() {
      const held = await Promise.all([0, 1, 2].map(holdsApiAddress));
      expect(held.filter(Boolean)).to.have.length(1);
      return held.indexOf(true);
    }

    it("grows from one to three, one at a time, each on a host of its own", async () => {
      const result = await cluster.up({ "controlPlane.count": 3 }, { watched: SERVERS });
      expectInTurn(result, [`${server(1)}: waiting for Ready`, `${server(2)}: looking for a server to join`]);
      expect(await cluster.etcdMembers()).to.eql(SERVERS);
      // The worker is on london-b, so london-c has more memory free.
      expect(cluster.outputs.nodes.slice(0, 3).map(({ id, host }) => `${id} ${host}`)).to.eql([
        "9000 london-a",
        "9001 london-c",
        "9002 london-b",
      ]);
      expect(cluster.outputs.kubeconfig).to.include(`https://${API_ADDRESS}:6443`);
      expect(cluster.lab.proxmox.vm(server(0)).starts).to.equal(1);
    });

    it("upgrades the servers in turn, and then the workers", async () => {
      const result = await cluster.up({ "kubernetes.version": flavour.versions.current });
      expectInTurn(result, ["taking a snapshot", ...rolls(...servers, worker(0))]);
      const running = Object.values(await cluster.nodes()).map(({ status }) => status.nodeInfo.kubeletVersion);
      expect(running).to.eql(Array(4).fill(flavour.versions.current));
    });

    it("restarts one server at a time for more memory, and leaves a migrated one where it is", async () => {
      const { proxmox } = cluster.lab;
      await proxmox.migrateByHand(9001, "london-b");
      const starts = [0, 1, 2].map((n) => proxmox.vm(server(n)).starts);
      const result = await cluster.up({ "controlPlane.memory": "6G" });
      expectInTurn(result, rolls(...servers));
      for (const n of [0, 1, 2]) {
        expect(String(proxmox.vm(server(n)).config.memory)).to.equal("6144");
        expect(proxmox.vm(server(n)).starts).to.equal(starts[n] + 1);
      }
      expect(proxmox.vm(9001).host).to.equal("london-b");
    });

    it("answers again within 15 s when the holder of the API address dies", async () => {
      const holder = await holderOfApiAddress();
      await cluster.lab.proxmox.powerOff(9000 + holder);
      const answered = () => answers(cluster.outputs.kubeconfig, API_ADDRESS, 2000);
      await waitFor("the API at its floating address", answered, { timeoutMs: 15_000, intervalMs: 200 });
      await cluster.lab.proxmox.start(9000 + holder);
      await waitFor("the server to return", () => answers(cluster.outputs.kubeconfig, SERVERS[holder], 5000));
    });

    it("moves the API address off a server whose port answers and whose etcd hangs", async () => {
      const holder = await holderOfApiAddress();
      await cluster.on(server(holder), "pkill -STOP -x etcd");
      const hasMoved = async () =>
        !(await holdsApiAddress(holder)) && answers(cluster.outputs.kubeconfig, API_ADDRESS, 2000);
      await waitFor("the address to move", hasMoved, { timeoutMs: 40_000 });
      await cluster.on(server(holder), "pkill -CONT -x etcd");
      await waitFor("the server to return", () => answers(cluster.outputs.kubeconfig, SERVERS[holder], 5000));
    });

    it("rebuilds the first server, which joins the survivors in place of its dead self", async () => {
      const { uid } = (await cluster.nodes())[server(0)].metadata;
      await cluster.lab.proxmox.deleteByHand(9000);
      const result = await cluster.up({}, { flags: [], watched: SERVERS.slice(1) });
      expect(planIn(result)).to.eql([`rebuild: ${server(0)} (its VM is gone)`]);
      expect(await cluster.etcdMembers()).to.eql(SERVERS);
      expect((await cluster.nodes())[server(0)].metadata.uid).to.not.equal(uid);
    });

    it("shrinks to one only with consent", async () => {
      const text = await cluster.failingUp({ "controlPlane.count": 1 }, []);
      expect(text).to.include("controlPlane.count would go from 3 to 1").and.include("to discardVolumesOn");
      expect(await cluster.etcdMembers()).to.eql(SERVERS);

      await cluster.up({ "controlPlane.protect": false }, { watched: [SERVERS[0]] });
      expect(await cluster.etcdMembers()).to.eql([SERVERS[0]]);
      expect(Object.keys(await cluster.nodes())).to.have.members([server(0), "london-a-general-0"]);
      expect(cluster.lab.proxmox.vms.map(({ id }) => id)).to.eql([9000, 9100]);
    });
  });
}
