// An operator's first month, on three hosts, while an app has to stay up.
import { expect } from "chai";
import { kubestead, waitFor } from "../lab";
import { ASKS_FOR_NOTHING, ASKS_FOR_REBOOT, offerUpdate, PRINT_UPDATE } from "../lab/updates";
import { answers } from "./api-watch";
import { flavours } from "./distributions";
import { guardedApp } from "./guarded-app";
import {
  API_ADDRESS,
  expectInTurn,
  GENERAL_POOL,
  HOSTS,
  liveCluster,
  planIn,
  rolls,
  says,
  server,
  SERVERS,
  worker,
} from "./live-cluster";

for (const flavour of flavours) {
  describe(`${flavour.name}: routine work`, () => {
    const cluster = liveCluster({
      flavour,
      proxmox: { hosts: HOSTS },
      settings: {
        "proxmox.hosts": HOSTS,
        "proxmox.endpoint": HOSTS,
        "controlPlane.count": 3,
        "kubernetes.apiAddress": API_ADDRESS,
        "workers.general": { ...GENERAL_POOL, count: 2 },
        workerTemplate: undefined,
      },
    });
    guardedApp(cluster);
    const names = [server(0), server(1), server(2), worker(0), worker(1)];
    const on = (host: string) => cluster.outputs.nodes.filter((node) => node.host === host).map(({ name }) => name);
    const status = async () => JSON.parse((await kubestead(cluster.stack, "status", "--json")).stdout);

    it("labels each node with its host and its cluster", async () => {
      const nodes = await cluster.nodes();
      expect(cluster.outputs.nodes.map(({ host }) => host)).to.eql([...HOSTS, HOSTS[0], HOSTS[1]]);
      for (const { name, host } of cluster.outputs.nodes)
        expect(nodes[name].metadata.labels).to.include({
          "topology.kubernetes.io/zone": host,
          "topology.kubernetes.io/region": "london-a",
        });
    });

    it("patches every node, and reboots only those that ask for it", async () => {
      const asking = [server(0), server(2), worker(1)];
      for (const name of names)
        await cluster.on(name, offerUpdate(1, asking.includes(name) ? ASKS_FOR_REBOOT : ASKS_FOR_NOTHING));
      const before = await cluster.bootIds();
      const result = await cluster.up({ "maintenance.patch": "2027-01" });
      expect(planIn(result)[0]).to.equal(
        `update in place: ${names.join(", ")} (patch 2027-01, then a drain and reboot if its packages ask for one)`,
      );
      expectInTurn(result, rolls(...asking));
      const after = await cluster.bootIds();
      expect(names.filter((name) => after[name] !== before[name])).to.eql(asking);
      for (const name of names) expect(await cluster.on(name, PRINT_UPDATE)).to.equal("1");
    });

    it("names the nodes on an older image", async () => {
      const { text } = await cluster.up({ "image.url": `${cluster.lab.mirror.imageUrl}?newer` });
      expect(text).to.include(`on an older image: ${names.join(", ")}`);
      expect((await status()).nodes.map(({ olderImage }) => olderImage)).to.eql(Array(5).fill(true));
    });

    const systems = () => names.map((name) => cluster.lab.proxmox.systemOf(name));

    it("rebuilds every node onto it, one at a time, through a killed run", async () => {
      const [{ nodes }, before] = [cluster.outputs, systems()];
      cluster.edit({ "maintenance.rebuild": { controlPlane: 1, general: 1 } });
      expect(planIn(await cluster.stack.preview().orThrow())).to.eql([
        `rebuild, one at a time: ${names.slice(0, 3).join(", ")} (maintenance.rebuild, onto the new image, after a snapshot)`,
        `rebuild, one at a time: ${worker(0)}, ${worker(1)} (maintenance.rebuild, onto the new image)`,
      ]);
      await cluster.killedUp(says(`${server(1)}: swapping its disks`));
      const [first] = systems();
      expect(before).to.not.include(first);

      const result = await cluster.up();
      expectInTurn(result, ["taking a snapshot", ...names.slice(2).map((name) => `${name}: swapping its disks`)]);
      expect(systems().map((system) => before.includes(system))).to.not.include(true);
      expect(systems()[0], "rebuilt once").to.equal(first);
      expect(cluster.outputs.nodes).to.eql(nodes);
      expect(await cluster.etcdMembers()).to.eql(SERVERS);
      expect((await status()).nodes.map(({ olderImage }) => olderImage)).to.eql(Array(5).fill(false));
    });

    it("does nothing when `maintenance` is removed", async () => {
      const [vms, boots] = [cluster.lab.proxmox.vms, await cluster.bootIds()];
      expect(planIn(await cluster.up({ maintenance: undefined }))).to.eql([]);
      expect(cluster.lab.proxmox.vms).to.have.members(vms);
      expect(await cluster.bootIds()).to.eql(boots);
    });

    it("refuses to take out two hosts", async () => {
      expect(await cluster.failingUp({ "maintenance.hosts": HOSTS.slice(1) }, [])).to.include(
        "would lose its majority",
      );
      cluster.edit({ "maintenance.hosts": undefined });
    });

    for (const host of HOSTS) {
      it(`takes ${host} down and back`, async () => {
        const { proxmox } = cluster.lab;
        const down = await cluster.up({ "maintenance.hosts": [host] });
        expect(planIn(down).join()).to.include(`${on(host).join(", ")} (${host} is out of service)`);
        expect(on(host).map((name) => proxmox.vm(name).running)).to.not.include(true);
        await proxmox.stopHost(host);
        await proxmox.startHost(host);
        await cluster.up({ "maintenance.hosts": undefined });
      });
    }

    it("points at maintenance.hosts when the endpoint's host has died", async () => {
      await cluster.lab.proxmox.stopHost(HOSTS[0]);
      await waitFor("the API address to move", () => answers(cluster.outputs.kubeconfig, API_ADDRESS, 2000));
      const text = await cluster.failingUp({}, []);
      // Pulumi also echoes an error in the resource's row.
      const diagnostics = text.slice(text.indexOf("Diagnostics:"));
      expect(diagnostics).to.include("london-a: that host is down; start it, or list it under maintenance.hosts");
      expect(diagnostics.match(/is down/g)).to.have.length(1);
    });

    it("goes on editing without it, and has its nodes catch up when it is back", async () => {
      const away = on(HOSTS[0]);
      const { proxmox } = cluster.lab;
      const edit = { "guest.files": [{ path: "/etc/motd", content: "edited" }], "workers.general.memory": "3G" };
      const asked = proxmox.requests.length;
      const { text } = await cluster.up({ ...edit, "maintenance.hosts": [HOSTS[0]] });
      expect(text).to.include(`away: ${away.join(", ")} (london-a is out of service)`);
      expect(proxmox.requests.slice(asked).filter(({ path }) => path.includes("/nodes/london-a/"))).to.eql([]);
      for (const name of names.filter((it) => !away.includes(it)))
        expect(await cluster.on(name, "cat /etc/motd")).to.equal("edited");

      await proxmox.startHost(HOSTS[0]);
      await cluster.up({ "maintenance.hosts": undefined });
      for (const name of away) expect(await cluster.on(name, "cat /etc/motd")).to.equal("edited");
      for (const n of [0, 1]) expect(String(proxmox.vm(worker(n)).config.memory)).to.equal("3072");
      expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
    });
  });
}
