import { expect } from "chai";
import { GENERAL_POOL, guardedPod, liveCluster, localVolume, planIn, says, server, worker } from "./live-cluster";

describe("maintenance.rebuild", () => {
  const cluster = liveCluster({
    settings: { "workers.general": { ...GENERAL_POOL, count: 2 }, workerTemplate: undefined, "timeouts.drain": "10s" },
  });
  const vm = (ordinal: number) => cluster.lab.proxmox.vm(worker(ordinal));

  it("refuses a lone server, with the way to do it", async () => {
    expect(await cluster.failingUp({ "maintenance.rebuild": { controlPlane: 1 } }, [])).to.match(
      new RegExp(`${server(0)} is the only server.*controlPlane.restore`),
    );
  });

  it("refuses at preview a node with a local volume", async () => {
    await cluster.apply(localVolume(worker(1)));
    const text = await cluster.failingUp({ "maintenance.rebuild": { general: 1 } }, []);
    expect(text).to.include(`${worker(1)} cannot be rebuilt: it holds the local volumes photos`);
    expect(text).to.not.include("draining");
  });

  it("keeps a machine whose drain fails, and can be taken back", async () => {
    const before = [vm(0), vm(1)];
    await cluster.apply(...guardedPod(worker(0)));
    await cluster.kubectl("wait", "--for=condition=Ready", "pod/guarded", "--timeout=120s");
    expect(await cluster.failingUp({ discardVolumesOn: await cluster.consentFor() })).to.include(
      `${worker(0)}: failed while draining`,
    );
    await cluster.kubectl("delete", "pdb", "guarded");
    expect(planIn(await cluster.up({ maintenance: undefined }))).to.eql([]);
    expect([vm(0), vm(1)]).to.have.ordered.members(before);
  });

  it("makes the deleted machine again, and no other, when it is taken back half-way", async () => {
    const [first, second] = [vm(0), vm(1)];
    cluster.edit({ "maintenance.rebuild": { general: 1 } });
    await cluster.killedUp(({ changes }) => changes.some(({ name }) => name === "cluster-general-0-rejoin"));
    await cluster.up({ maintenance: undefined });
    expect([vm(0) === first, vm(1) === second]).to.eql([false, true]);
  });

  it("rebuilds a dead node first, with today's first-boot settings and hardware", async () => {
    await cluster.lab.proxmox.crashGuest(9101);
    const result = await cluster.up({
      "maintenance.rebuild": { general: 2 },
      "guest.cloudConfig": { write_files: [{ path: "/etc/born", content: "anew" }] },
      "workers.general.extraDisks": [{ size: "8G" }],
    });
    expect(planIn(result)).to.eql([`rebuild, one at a time: ${worker(1)}, ${worker(0)} (maintenance.rebuild)`]);
    for (const n of [0, 1]) {
      expect(await cluster.on(worker(n), "cat /etc/born")).to.equal("anew");
      expect(vm(n)).to.nested.include({ starts: 1 }).and.have.nested.property("config.scsi1");
    }
    expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
  });

  it("needs consent for an extra disk, and takes a node's own name", async () => {
    const [first, second] = [vm(0), vm(1)];
    expect(await cluster.failingUp({ [`maintenance.rebuild.${worker(0)}`]: 1 }, [])).to.include(
      "it holds the extra disks scsi1 of 8G",
    );
    cluster.edit({ discardVolumesOn: await cluster.consentFor() });
    await cluster.killedUp(says(`${worker(0)}: draining`));
    await cluster.up();
    expect([vm(0) === first, vm(1) === second]).to.eql([false, true]);
  });
});

describe("maintenance.rebuild on DHCP, with the token alone", () => {
  const cluster = liveCluster({
    settings: { "proxmox.ssh": false, "workers.general": { vmId: 9100, count: 2 }, workerTemplate: undefined },
    deployed: false,
  });

  it("keeps each address, and learns each host key anew", async () => {
    const { proxmox } = cluster.lab;
    await proxmox.addTemplate("packer", { id: 900, name: "base" });
    cluster.edit({ image: { template: "base" } });
    await cluster.stack.up("--skip-preview").orThrow();
    await cluster.witness();
    const [{ nodes }, before] = [cluster.outputs, [proxmox.vm(9100), proxmox.vm(9101)]];

    await cluster.up({ "maintenance.rebuild": { general: 1 } }, { flags: [] });
    expect(proxmox.vms.filter((vm) => before.includes(vm)).map(({ name }) => name)).to.eql([]);
    expect(cluster.outputs.nodes).to.eql(nodes);
    await cluster.up({ "guest.files": [{ path: "/etc/motd", content: "edited" }] });
    expect(await cluster.on(worker(1), "cat /etc/motd")).to.equal("edited");
  });
});
