// Nothing boots in these VMs, so each run is ended as soon as Proxmox has made them all.
import { expect } from "chai";
import { type Lab, type Stack, startLab } from "../lab";

async function makeVms(lab: Lab, stack: Stack, count: number): Promise<void> {
  for (let id = 9000; id < 9200; id++) lab.proxmox.faults.deadGuests.add(id);
  const { text } = await stack.up("--skip-preview").killWhen(({ steps }) => {
    const made = steps.filter(({ type, end }) => type.endsWith(":VmLegacy") && end);
    return made.length === count || steps.some(({ failed }) => failed);
  });
  expect(lab.proxmox.tasks.filter(({ exitStatus }) => exitStatus !== "OK").map(({ log }) => log)).to.eql([]);
  expect(
    lab.proxmox.vms.filter(({ running }) => running),
    text,
  ).to.have.length(count);
}

describe("a dozen VMs on one datastore", () => {
  let lab: Lab;
  before(async () => (lab = await startLab({ allocationMs: 5000 })));
  after(() => lab?.stop());

  it("are made without a time-out of the storage's lock, which a dozen at once would meet", async () => {
    const workers = { general: { count: 11, vmId: 9100, address: "192.168.100.20" } };
    await makeVms(lab, await lab.stack({ settings: { workerTemplate: undefined, workers } }), 12);

    const atOnce = await Promise.allSettled(
      Array.from({ length: 12 }, (_, index) => lab.proxmox.addStranger(200 + index)),
    );
    expect(atOnce.map((result) => result.status === "rejected" && String(result.reason)).join()).to.include(
      "got timeout",
    );
  });
});

for (const datastore of ["local-lvm", "shared"]) {
  describe(`clones of a template on ${datastore}`, () => {
    const hosts = ["london-a", "london-b"];
    let lab: Lab;
    before(async () => (lab = await startLab({ hosts, sharedStorage: true, allocationMs: 0 })));
    after(() => lab?.stop());

    it("reach the local storage of another host", async () => {
      await lab.proxmox.addTemplate("packer", { id: 900, name: "base", datastore });
      const workers = { general: { vmId: 9100, address: "192.168.100.20", hosts: ["london-b"] } };
      const settings = {
        "proxmox.hosts": hosts,
        "image.url": undefined,
        "image.template": 900,
        workerTemplate: undefined,
        workers,
      };
      await makeVms(lab, await lab.stack({ settings }), 2);

      expect([9000, 9100].map((id) => lab.proxmox.vm(id).host)).to.eql(hosts);
      for (const id of [9000, 9100]) expect(lab.proxmox.vm(id).config.virtio0).to.match(/^local-lvm:.*size=32G/);
    });
  });
}
