// The guests' certificates really run out here: they are made to last for minutes.
import { expect } from "chai";
import { X509Certificate } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "../lab";
import { answers, credentialsOf, mostDownAtOnce } from "./api-watch";
import { flavours, k3s } from "./distributions";
import { API_ADDRESS, GENERAL_POOL, liveCluster, planIn, server, SERVERS, worker } from "./live-cluster";

const MONTH = 30 * 24 * 3_600_000;

/** Its first certificates, the kubeconfig's too, then end well before their successors. */
const BORN_EARLIER = {
  "controlPlane.guest.files": [{ path: "/etc/default/k3s", content: "CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS=200\n" }],
};

for (const flavour of flavours) {
  describe(`${flavour.name}: certificates`, () => {
    const cluster = liveCluster({
      flavour,
      settings: {
        "controlPlane.count": 3,
        "kubernetes.apiAddress": API_ADDRESS,
        "workers.general": GENERAL_POOL,
        ...(flavour === k3s && BORN_EARLIER),
      },
    });
    const servers = [0, 1, 2].map(server);
    // A kubelet of kubeadm renews its own.
    const others = flavour === k3s ? [worker(0), "by-hand"] : [];
    const endOn = async (name: string) => {
      const file = flavour.certificates[servers.includes(name) ? "server" : "worker"];
      return Date.parse(new X509Certificate(await cluster.on(name, `cat ${file}`)).validTo);
    };
    const serversAnswer = async () =>
      (await Promise.all(SERVERS.map((it) => answers(cluster.outputs.kubeconfig, it, 3000)))).every(Boolean);

    async function shorten(minutes: number, workers: string[]) {
      for (const name of servers) await cluster.on(name, flavour.shortenCertificates(minutes));
      for (const name of workers) await cluster.on(name, "systemctl restart k3s-agent");
    }

    it("are renewed by the nodes and the clones themselves, one server at a time", async () => {
      await cluster.cloneJoins("by-hand");
      await cluster.on("by-hand", "cloud-init status --wait");
      await shorten(20, others);
      await waitFor("the servers", serversAnswer, { timeoutMs: 180_000, intervalMs: 1000 });
      for (const name of [...servers, ...others]) {
        expect(await endOn(name), name).to.be.below(Date.now() + MONTH);
        await cluster.on(name, "systemctl is-active kubestead-renew.timer");
      }

      const ring = (name: string) => cluster.on(name, "systemctl start kubestead-renew.service");
      expect(await mostDownAtOnce(cluster.outputs.kubeconfig, SERVERS, Promise.all(servers.map(ring)))).to.equal(1);
      await Promise.all(others.map(ring));
      for (const name of [...servers, ...others])
        await waitFor(`a new one on ${name}`, async () => (await endOn(name).catch(() => 0)) > Date.now() + 11 * MONTH);
    });

    it("are mended by one `up` once they have expired on every server", async () => {
      await cluster.lab.proxmox.deleteByHand(cluster.lab.proxmox.vm("by-hand").id);
      await cluster.kubectl("delete", "node", "by-hand");
      for (const name of [...servers, worker(0)]) await cluster.on(name, "systemctl stop kubestead-renew.timer");
      await shorten(1.5, others.slice(0, 1));
      await sleep(Math.max(...(await Promise.all([...servers, ...others.slice(0, 1)].map(endOn)))) + 2000 - Date.now());
      for (const address of SERVERS) expect(await answers(cluster.outputs.kubeconfig, address, 3000)).to.equal(false);

      const endOfLogin = () => Date.parse(new X509Certificate(credentialsOf(cluster.outputs.kubeconfig).cert).validTo);
      expect(planIn(await cluster.up({}, { watched: [] }))[0])
        .to.include(servers.join(", "))
        .and.include("its certificates have expired, and are renewed");
      if (flavour === k3s) expect(endOfLogin()).to.be.above(Date.now() + 11 * MONTH);
      expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
    });

    it("and keepalived is started again where it has stopped", async () => {
      for (const name of servers) await cluster.on(name, "systemctl stop keepalived");
      expect(planIn(await cluster.up())).to.include(`start: ${servers.join(", ")} (keepalived has stopped)`);
    });
  });
}
