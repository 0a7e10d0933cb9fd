import { expect } from "chai";
import { verify } from "../addons/verify";
import { ASKS_FOR_REBOOT, offerUpdate, PRINT_UPDATE } from "../lab/updates";
import { GENERAL_POOL, liveCluster, planIn, says, server, worker } from "./live-cluster";

describe("maintenance.patch", () => {
  const cluster = liveCluster({ settings: { "workers.general": { ...GENERAL_POOL, count: 2 } } });
  const workers = [worker(0), worker(1)];
  const starts = () => [server(0), ...workers].map((name) => cluster.lab.proxmox.vm(name).starts);

  it("stops at a failed upgrade with apt's reason, and can be taken back", async () => {
    await cluster.on(worker(0), offerUpdate(1, "echo the disk is full >&2; exit 1"));
    await cluster.on(worker(1), offerUpdate(1, ASKS_FOR_REBOOT));
    expect(await cluster.failingUp({ "maintenance.patch": "2027-01" }))
      .to.include(`${worker(0)}: failed while upgrading its packages`)
      .and.include("the disk is full");
    expect(await cluster.on(worker(1), PRINT_UPDATE)).to.equal("0");
    expect(planIn(await cluster.up({ maintenance: undefined }))).to.eql([]);
  });

  it("goes on with a mended package, and finishes a reboot that a killed run owes", async () => {
    await cluster.on(worker(0), offerUpdate(2, ASKS_FOR_REBOOT));
    cluster.edit({ "maintenance.patch": "2027-01" });
    await cluster.killedUp(says(`${worker(0)}: draining`));
    expect(planIn(await cluster.up())[0]).to.equal(`drain and reboot: ${worker(0)} (patch 2027-01)`);
    expect(starts()).to.eql([1, 2, 2]);
    expect(await cluster.on(worker(0), PRINT_UPDATE)).to.equal("2");
  });

  it("leaves a reboot that is asked for later to the next value, and `verify` warns of it", async () => {
    await cluster.on(worker(1), ASKS_FOR_REBOOT);
    expect(planIn(await cluster.up())).to.eql([]);
    const { code, results, text } = await verify(cluster.stack, "--no-clone");
    expect([code, results.Reboots], text).to.eql([0, "warn"]);
    expect(text).to.include(`waiting for a reboot: ${worker(1)};`);
  });

  it("upgrades beside a dead node, and holds the reboot until that is back", async () => {
    await cluster.on(worker(1), offerUpdate(3, ASKS_FOR_REBOOT));
    await cluster.lab.proxmox.crashGuest(9100);
    expect(await cluster.failingUp({ "maintenance.patch": "2027-02" }))
      .to.include(`${worker(0)}: its VM runs`)
      .and.include(`${worker(1)}: patch 2027-02 must wait`);
    expect(await cluster.on(worker(1), PRINT_UPDATE)).to.equal("3");
    await cluster.lab.proxmox.powerOff(9100);
    await cluster.up();
    expect(starts()).to.eql([1, 3, 3]);
  });

  it("reboots for a new kernel that does not ask for it, and otherwise takes Debian's security updates alone", async () => {
    await cluster.on(worker(1), offerUpdate(4, "mkdir -p /boot; touch /boot/vmlinuz-4"));
    await cluster.up({ "maintenance.patch": "2027-03" });
    expect(starts()).to.eql([1, 3, 4]);
    const origins = await cluster.on(worker(1), "apt-config dump --format '%v%n' Unattended-Upgrade::Origins-Pattern");
    expect(origins.trim()).to.match(/^origin=Debian,\S+-security,label=Debian-Security$/);
  });

  it("has a new clone upgrade and reboot before it joins, with its zone", async () => {
    const offer = offerUpdate(1, ASKS_FOR_REBOOT);
    await cluster.up({ "guest.files": [{ path: "/etc/offer", content: offer }], "guest.commands": ["sh /etc/offer"] });
    await cluster.cloneJoins("clone-1");
    expect(await cluster.on("clone-1", `test ! -e /run/reboot-required && ${PRINT_UPDATE}`)).to.equal("1");
    expect((await cluster.nodes())["clone-1"].metadata.labels).to.include({
      "topology.kubernetes.io/zone": "london-a",
      "topology.kubernetes.io/region": "london-a",
    });
  });
});
