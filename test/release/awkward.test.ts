// Released stacks that work, although a check that they never met would refuse them.
import { expect } from "chai";
import { changesIn } from "../lab/inspect";
import { GENERAL_POOL, liveCluster } from "../life/live-cluster";
import { COUNTED_COMMANDS, expectDestroyed, takeOver } from "./takeover";

describe("a released stack on a Proxmox cluster in poor shape", () => {
  const hosts = ["london-a", "london-b"];
  const cluster = liveCluster({
    released: true,
    proxmox: { hosts },
    settings: { "workers.general": GENERAL_POOL, guest: COUNTED_COMMANDS },
  });

  it("is taken over with no quorum, a name server out of reach and a migrated VM, and is warned", async () => {
    const { proxmox } = cluster.lab;
    await proxmox.migrateByHand(GENERAL_POOL.vmId, "london-b");
    Object.assign(proxmox.faults, { noQuorum: true, nameservers: ["127.0.0.1"] });
    expect(await takeOver(cluster))
      .to.match(/warning: proxmox: the Proxmox cluster has no quorum/)
      .and.match(/warning: network.dns: guests inherit the DNS of london-a/);
  });

  it("is refused an edit of a VM, and nothing else, while there is no quorum", async () => {
    const text = await cluster.failingUp({ "workers.general.memory": "3G" }, []);
    expect(text)
      .to.match(/error: .*no quorum/)
      .and.not.include("Updating (");
    await cluster.up({ "workers.general.memory": undefined, "workers.general.labels": { tier: "web" } });
  });

  it("catches up with each VM that the provider can reach", async () => {
    const { proxmox } = cluster.lab;
    Object.assign(proxmox.faults, { noQuorum: false, nameservers: undefined });
    const updated = async () => changesIn(await cluster.up(), ":VmLegacy").map((line) => line.split(" ")[1]);
    expect(await updated()).to.have.members(["cluster-server-0", "cluster-template-9001"]);
    await proxmox.migrateByHand(GENERAL_POOL.vmId, "london-a");
    expect(await updated()).to.eql(["cluster-general-0"]);
  });

  it("is destroyed beside a storage that is off, and spares another owner's volume", async () => {
    const { proxmox } = cluster.lab;
    const stray = await Promise.all([9000, 9001].map((id) => proxmox.addStrayVolume(id)));
    proxmox.faults.offlineStores.add("nas");
    await expectDestroyed(cluster);
    expect(proxmox.volumes()).to.have.members(stray);
  });
});

describe("a released stack that this checkout has never updated", () => {
  const cluster = liveCluster({ released: true, settings: { "workers.general": GENERAL_POOL } });

  it("is protected from a destroy that runs the program", async () => {
    cluster.stack.useCheckout();
    const { code, text } = await cluster.stack.destroy("--run-program", "--skip-preview");
    expect(code).to.not.equal(0);
    expect(
      cluster.lab.proxmox.vms.map(({ id }) => id),
      text,
    ).to.eql([9000, 9001, 9100]);
  });

  it("is destroyed the documented way", () => expectDestroyed(cluster));
});

describe("a takeover that does not go smoothly", () => {
  const settings = { "workers.general": { ...GENERAL_POOL, count: 2 }, guest: COUNTED_COMMANDS };

  describe("since it is killed", () => {
    const cluster = liveCluster({ released: true, settings });

    it("is finished by the next `up`, and still restarts nothing", () =>
      takeOver(cluster, [
        "ledger",
        "ids",
        "server-0",
        "server-0-prepare",
        "server-0-converge",
        "template-snippet-london-a",
      ]));
  });

  describe("since a worker is dead", () => {
    const cluster = liveCluster({ released: true, settings: { ...settings, "timeouts.connect": "20s" } });

    it("fails on that worker, and succeeds with its removal", async () => {
      await cluster.lab.proxmox.crashGuest(9101);
      cluster.stack.useCheckout();
      expect(await cluster.failingUp({})).to.match(/cluster-general-1-prepare[^]*192.168.100.21/);
      await cluster.up({ "workers.general.count": 1 });
      expect(cluster.lab.proxmox.vms.map(({ id, starts }) => [id, starts])).to.eql([
        [9000, 1],
        [9001, 0],
        [9100, 1],
      ]);
    });
  });
});
