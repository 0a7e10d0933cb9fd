// Released stacks that work, although a check that they never met would refuse them.
import { expect } from "chai";
import { changesIn } from "../lab/inspect";
import { begun, GENERAL_POOL, liveCluster, says, server, worker } from "../life/live-cluster";
import { COUNTED_COMMANDS, expectDestroyed, takeOver } from "./takeover";

describe("a released stack on a Proxmox cluster in poor shape", () => {
  const hosts = ["london-a", "london-b"];
  const cluster = liveCluster({
    released: 1,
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

  it("gives the migrated VM other memory, with no help from the provider", async () => {
    const { proxmox } = cluster.lab;
    Object.assign(proxmox.faults, { noQuorum: false, nameservers: undefined });
    const result = await cluster.up({ "workers.general.memory": "3G" });
    expect(changesIn(result, ":VmLegacy")).to.eql([]);
    expect(proxmox.vm(worker(0)))
      .to.include({ host: "london-b" })
      .and.nested.include({ "config.memory": "3072" });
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
  const manifests = [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "greeting" } }];
  const cluster = liveCluster({ released: 1, settings: { "workers.general": GENERAL_POOL, manifests } });

  for (const flags of [[], ["--exclude-protected"]]) {
    it(`is protected from \`destroy --run-program ${flags.join()}\``, async () => {
      cluster.stack.useCheckout();
      const { code, text } = await cluster.stack.destroy("--run-program", "--skip-preview", ...flags);
      if (flags.length === 0) expect(code).to.not.equal(0);
      expect(
        cluster.lab.proxmox.vms.map(({ id }) => id),
        text,
      ).to.eql([9000, 9001, 9100]);
      expect(Object.keys(await cluster.nodes())).to.have.members([server(0), worker(0)]);
      await cluster.kubectl("get", "configmap", "greeting");
    });
  }

  it("is destroyed the documented way", () => expectDestroyed(cluster));
});

describe("a takeover that does not go smoothly", () => {
  const settings = { "workers.general": { ...GENERAL_POOL, count: 2 }, guest: COUNTED_COMMANDS };

  describe("since it is killed", () => {
    const cluster = liveCluster({ released: 1, settings });

    it("is finished by the next `up`, and still restarts nothing", () =>
      takeOver(cluster, [
        ...["ledger", "teardown", "general-0-guard", "server-preparation", "rollout"].map(begun),
        says(`${worker(0)}: setting up the login`),
        begun("template-snippet-london-a"),
      ]));
  });

  describe("since a worker is dead", () => {
    const cluster = liveCluster({ released: 1, settings: { ...settings, "timeouts.connect": "20s" } });

    it("fails on that worker, and succeeds with its removal", async () => {
      await cluster.lab.proxmox.crashGuest(9101);
      cluster.stack.useCheckout();
      expect(await cluster.failingUp({})).to.include(`${worker(1)}: its VM runs, but 192.168.100.21 does not answer`);
      await cluster.up({ "workers.general.count": 1 });
      expect(cluster.lab.proxmox.vms.map(({ id, starts }) => [id, starts])).to.eql([
        [9000, 1],
        [9001, 0],
        [9100, 1],
      ]);
    });
  });
});
