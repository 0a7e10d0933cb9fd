import { expect } from "chai";
import { GENERAL_POOL, liveCluster, planIn, worker } from "./live-cluster";

describe("a worker that Proxmox holds", () => {
  const cluster = liveCluster({
    settings: {
      "workers.general": { ...GENERAL_POOL, machine: "q35" },
      "network.searchDomains": ["office.example", "lab"],
      workerTemplate: undefined,
    },
  });
  const vm = () => cluster.lab.proxmox.vm(worker(0));

  it("has its cloud-init drive on SCSI with q35, and the search domains", async () => {
    expect(vm().config.scsi30).to.include("cloudinit");
    expect(vm().config).to.not.have.property("ide2");
    expect(cluster.lab.proxmox.vm(9000).config.ide2).to.include("cloudinit");
    expect(await cluster.on(worker(0), "cat /etc/resolv.conf")).to.match(/^search office.example lab$/m);
  });

  it("is not drained for a removal that its protection or a lock would stop", async () => {
    for (const [option, value, reason] of [
      ["protection", 1, "it is protected"],
      ["lock", "snapshot", "it is locked (snapshot)"],
    ] as const) {
      vm().config[option] = value;
      expect(await cluster.failingUp({ "workers.general.count": 0 }))
        .to.include(reason)
        .and.not.include(": draining");
      delete vm().config[option];
    }
    await cluster.expectWhole();
  });

  for (const [what, edit, line] of [
    ["rebooted", { "workers.general.count": 1, "workers.general.memory": "3G" }, "drain and reboot"],
    ["removed", { "workers.general.count": 0 }, "remove"],
  ] as const) {
    it(`is drained and ${what} only once its backup has ended`, async () => {
      const locked = vm();
      locked.config.lock = "backup";
      cluster.edit(edit);
      const running = cluster.stack.up();
      const before = await running.until(({ text }) => text.includes("VM 9100: waiting for its backup to end"));
      expect(before)
        .to.match(new RegExp(`${line}: ${worker(0)} .*once its backup has ended`))
        .and.not.include(": draining");
      delete locked.config.lock;
      expect(planIn(await running.orThrow()).join()).to.include(`${line}: ${worker(0)}`);
      await cluster.expectWhole();
    });
  }
});
