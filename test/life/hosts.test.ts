import { expect } from "chai";
import { GENERAL_POOL, HOSTS, liveCluster, planIn, says, server, worker } from "./live-cluster";

const ZONE = "topology.kubernetes.io/zone";

describe("a host out of service, on shared storage", () => {
  const cluster = liveCluster({
    proxmox: { hosts: HOSTS, sharedStorage: true },
    settings: {
      proxmox: { hosts: HOSTS, diskDatastore: "shared" },
      "workers.general": { ...GENERAL_POOL, count: 2 },
      "controlPlane.labels": { [ZONE]: "cellar" },
    },
  });
  const hosts = () => cluster.outputs.nodes.map(({ name }) => cluster.lab.proxmox.vm(name).host);
  const zones = async () => {
    const nodes = await cluster.nodes();
    return cluster.outputs.nodes.map(({ name }) => nodes[name].metadata.labels[ZONE]);
  };
  let homes: string[];

  it("has its nodes migrate live, through a killed run, and their zones follow unless the user set one", async () => {
    homes = hosts();
    expect(homes).to.eql(["london-a", "london-b", "london-c"]);
    cluster.edit({ "maintenance.hosts": ["london-a", "london-b"] });
    expect(planIn(await cluster.stack.preview().orThrow()).slice(0, 2)).to.eql([
      `migrate: ${server(0)} (to london-c, since london-a is out of service)`,
      `migrate: ${worker(0)} (to london-c, since london-b is out of service)`,
    ]);
    await cluster.killedUp(says(`${worker(0)}: migrating`));
    await cluster.up();
    expect(hosts()).to.eql(Array(3).fill("london-c"));
    expect(cluster.outputs.nodes.map(({ host }) => host)).to.eql(hosts());
    expect(await zones()).to.eql(["cellar", "london-c", "london-c"]);
  });

  it("has them migrate back, with no reboot at any time", async () => {
    await cluster.up({ "maintenance.hosts": undefined });
    expect(hosts()).to.eql(homes);
    expect(await zones()).to.eql(["cellar", ...homes.slice(1)]);
    expect(cluster.outputs.nodes.map(({ id }) => cluster.lab.proxmox.vm(id).starts)).to.eql([1, 1, 1]);
    expect(planIn(await cluster.stack.preview().orThrow())).to.eql([]);
  });

  it("shuts down a node whose migration fails", async () => {
    const { proxmox } = cluster.lab;
    proxmox.faults.failNextTask("qmigrate", { message: "no route" });
    const { text } = await cluster.up({ "maintenance.hosts": ["london-b"] });
    expect(text).to.match(new RegExp(`drain and shut down: ${worker(0)} .*no route`));
    expect(proxmox.vm(worker(0))).to.include({ host: "london-b", running: false });
    expect(planIn(await cluster.up({ "maintenance.hosts": undefined }))[0]).to.equal(
      `start: ${worker(0)} (its VM is off)`,
    );
  });
});

describe("a host that dies", () => {
  const cluster = liveCluster({
    proxmox: { hosts: HOSTS },
    settings: {
      "proxmox.hosts": HOSTS,
      "proxmox.endpoint": ["london-c", "london-b", "london-a"],
      "workers.general": { ...GENERAL_POOL, count: 2 },
    },
  });
  const staying = ["london-a", "london-b"];

  it("lets a pool grow elsewhere while it is listed", async () => {
    expect(cluster.lab.proxmox.vm(worker(1)).host).to.equal("london-c");
    await cluster.lab.proxmox.stopHost("london-c");
    const result = await cluster.up({ "maintenance.hosts": ["london-c"], "workers.general.count": 3 }, { flags: [] });
    expect(result.changes.filter(({ op, type }) => /replace/.test(op) && type.endsWith("VmLegacy"))).to.eql([]);
    expect(cluster.lab.proxmox.vm(worker(2)).host).to.equal("london-a");
  });

  it("is not dropped while Proxmox lists its VMs", async () => {
    expect(await cluster.failingUp({ "maintenance.hosts": undefined, "proxmox.hosts": staying }, []))
      .to.include("Proxmox still lists this stack's VMs")
      .and.include("pvecm delnode london-c");
  });

  it("has its nodes made elsewhere once it is gone for good", async () => {
    cluster.lab.proxmox.removeHost("london-c");
    expect(planIn(await cluster.up({}, { flags: [] }))).to.include(`rebuild: ${worker(1)} (its VM is gone)`);
    expect(cluster.lab.proxmox.vm(worker(1)).host).to.be.oneOf(staying);
    expect((await cluster.stack.preview("--refresh").orThrow()).changes).to.eql([]);
  });

  it("does not keep the stack from being destroyed, which names what is left", async () => {
    const { proxmox } = cluster.lab;
    await cluster.up({ "controlPlane.protect": false });
    const stranded = proxmox.vms.filter(({ host }) => host === "london-b");
    await proxmox.stopHost("london-b");
    const { text } = await cluster.stack.destroy().orThrow();
    expect(proxmox.vms).to.have.members(stranded);
    expect(text).to.include("london-b is down, so this is left on it");
    for (const { id } of stranded) expect(text).to.match(new RegExp(`left on .*\\b${id}\\b|\\b${id}\\b.* left on`));
    expect(proxmox.files().filter(({ host }) => host === "london-a")).to.eql([]);
  });
});
