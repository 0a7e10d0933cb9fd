// The machine is the witness: neither a file that is reverted nor a state that is older costs a node.
import { expect } from "chai";
import { GENERAL_POOL, liveCluster, planIn, worker } from "./live-cluster";

describe("older files and states", () => {
  const cluster = liveCluster({ settings: { "workers.general": GENERAL_POOL, workerTemplate: undefined } });
  const machines = () => cluster.lab.proxmox.vms.map(({ id, config, starts }) => [id, config.smbios1, starts]);
  const rebuild = { "maintenance.rebuild": { general: 1 } };

  it("rebuild no node again when the state from before its rebuild comes back", async () => {
    const [yesterday, first] = [await cluster.stack.state(), cluster.lab.proxmox.systemOf(worker(0))];
    await cluster.up(rebuild);
    expect(cluster.lab.proxmox.systemOf(worker(0))).to.not.equal(first);
    const before = machines();
    await cluster.stack.importState(yesterday);
    expect(planIn(await cluster.up({}, { flags: [] })).join()).to.not.match(/rebuild|drain/);
    expect(machines()).to.eql(before);
  });

  it("take up a living node that the state does not know", async () => {
    const yesterday = await cluster.stack.state();
    await cluster.up({ maintenance: undefined, "workers.general.count": 2 });
    const before = machines();
    await cluster.stack.importState(yesterday);
    expect(planIn(await cluster.up({}, { flags: [] })).join()).to.not.match(/rebuild|drain/);
    expect(machines()).to.eql(before);
    await cluster.up({ "guest.files": [{ path: "/etc/motd", content: "edited" }] });
    expect(await cluster.on(worker(1), "cat /etc/motd")).to.equal("edited");
  });

  it("wipe no worker that was added while a number of maintenance.rebuild was out of the file", async () => {
    await cluster.up({ "workers.general.count": 3 });
    const before = machines();
    expect(planIn(await cluster.up(rebuild))).to.eql([]);
    expect(machines()).to.eql(before);
    expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
  });
});
