import { expect } from "chai";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { kubestead, scratchDirectory } from "../lab";
import { GENERAL_POOL, guardedPod, liveCluster, localVolume, planIn, says, server, worker } from "./live-cluster";

describe("maintenance.rebuild", () => {
  const cluster = liveCluster({
    settings: { "workers.general": { ...GENERAL_POOL, count: 2 }, workerTemplate: undefined, "timeouts.drain": "10s" },
  });
  const vm = (ordinal: number) => cluster.lab.proxmox.vm(worker(ordinal));
  const systems = () => [0, 1].map((ordinal) => cluster.lab.proxmox.systemOf(worker(ordinal)));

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

  it("keeps a system whose drain fails, and can be taken back", async () => {
    const before = systems();
    await cluster.apply(...guardedPod(worker(0)));
    await cluster.kubectl("wait", "--for=condition=Ready", "pod/guarded", "--timeout=120s");
    expect(await cluster.failingUp({ discardVolumesOn: await cluster.consentFor() })).to.include(
      `${worker(0)}: failed while draining`,
    );
    await cluster.kubectl("delete", "pdb", "guarded");
    await cluster.kubectl("delete", "pv", "photos");
    expect(planIn(await cluster.up({ maintenance: undefined }))).to.eql([]);
    expect(systems()).to.have.ordered.members(before);
  });

  it("gives a node its old disk back when the new system never answers", async () => {
    const { faults } = cluster.lab.proxmox;
    const [before, { uid }] = [systems(), (await cluster.nodes())[worker(0)].metadata];
    faults.deadGuests.add(9100);
    const text = await cluster.failingUp({ "maintenance.rebuild": { general: 1 }, "timeouts.connect": "10s" });
    expect(text).to.include("does not answer on SSH").and.include("take the number back");
    faults.deadGuests.clear();
    expect(planIn(await cluster.up({ maintenance: undefined, "timeouts.connect": undefined }))).to.include(
      `start: ${worker(0)} (its rebuild is taken back, and it gets its old disks)`,
    );
    expect(systems()).to.have.ordered.members(before);
    expect([(await cluster.nodes())[worker(0)].metadata.uid, vm(0).config.unused0]).to.eql([uid, undefined]);
  });

  it("rebuilds a dead node first, with today's first-boot settings and hardware, in the same VM", async () => {
    const { proxmox } = cluster.lab;
    const [vms, macs] = [proxmox.vms, proxmox.vms.map(({ mac }) => mac)];
    proxmox.manageByHa(9100);
    await proxmox.crashGuest(9101);
    const result = await cluster.up({
      "maintenance.rebuild": { general: 1 },
      "guest.cloudConfig": { write_files: [{ path: "/etc/born", content: "anew" }] },
      "workers.general.extraDisks": [{ size: "8G" }],
    });
    expect(planIn(result)).to.eql([`rebuild, one at a time: ${worker(1)}, ${worker(0)} (maintenance.rebuild)`]);
    for (const n of [0, 1]) {
      expect(await cluster.on(worker(n), "cat /etc/born")).to.equal("anew");
      expect(vm(n).config).to.include.keys("scsi1").and.not.have.any.keys("unused0", "cicustom");
      expect(vm(n).config.scsi0).to.include("size=32G");
    }
    expect(proxmox.vms).to.have.ordered.members(vms);
    expect([proxmox.vms.map(({ mac }) => mac), vm(0).haState]).to.eql([macs, "started"]);
    expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
  });

  it("needs consent for an extra disk, is finished after a kill at any point, and keeps the owner's cordon", async () => {
    const [before, volumes] = [systems(), cluster.lab.proxmox.volumes()];
    await cluster.kubectl("cordon", worker(1));
    const discardVolumesOn = await cluster.consentFor({ [`maintenance.rebuild.${worker(1)}`]: 1 });
    cluster.edit({ discardVolumesOn });
    await cluster.killedUp(says(`${worker(1)}: draining`), "before the swap");
    await cluster.killedUp(() => !vm(1).running && vm(1).config.unused0 !== undefined, "during the swap");
    await cluster.killedUp(says(`${worker(1)}: waiting for cloud-init`), "after the swap");
    await cluster.stack.up("--skip-preview").orThrow();
    expect(systems().map((system, n) => system === before[n])).to.eql([true, false]);
    expect(cluster.lab.proxmox.volumes()).to.have.length(volumes.length);
    expect((await cluster.nodes())[worker(1)].spec.unschedulable).to.equal(true);
    await cluster.kubectl("uncordon", worker(1));
    await cluster.expectWhole();

    // The new extra disk is another loss.
    expect(await cluster.consentFor({ [`maintenance.rebuild.${worker(1)}`]: 2 })).to.not.eql(discardVolumesOn);
  });
});

describe("maintenance.rebuild on DHCP, with the token alone", () => {
  const hosts = ["london-a", "london-b"];
  const cluster = liveCluster({
    proxmox: { hosts },
    settings: {
      "proxmox.ssh": false,
      "proxmox.hosts": hosts,
      "controlPlane.hosts": ["london-a"],
      "controlPlane.protect": false,
      "workers.general": { vmId: 9100, hosts: ["london-a"] },
      workerTemplate: undefined,
    },
    deployed: false,
  });

  it("moves a node to another host than its template's, learns its host key, and runs the playbook first", async () => {
    const { proxmox } = cluster.lab;
    const playbook = join(scratchDirectory("playbook"), "probe.yaml");
    const probe = "if test -e /usr/local/bin/k3s; then echo installed; else echo bare; fi >>/var/tmp/runs";
    writeFileSync(playbook, JSON.stringify([{ hosts: "workers", gather_facts: false, tasks: [{ raw: probe }] }]));
    await proxmox.addTemplate("packer", { id: 900, name: "base" });
    cluster.edit({ image: { template: "base" }, ansible: { playbook, when: "beforeInstall" } });
    await cluster.stack.up("--skip-preview").orThrow();
    await cluster.witness();
    const [vms, system] = [proxmox.vms, proxmox.systemOf(9100)];

    const edit = { "maintenance.rebuild": { general: 1 }, "workers.general.hosts": ["london-b"] };
    expect(planIn(await cluster.up(edit, { flags: [] }))).to.eql([
      `rebuild: ${worker(0)} (maintenance.rebuild, on london-b)`,
    ]);
    expect(proxmox.vms).to.have.ordered.members(vms);
    expect(proxmox.systemOf(9100)).to.not.equal(system);
    const address = (await cluster.on(worker(0), "hostname -I")).split(" ")[0];
    expect(cluster.outputs.nodes[1]).to.include({ host: "london-b", address });
    expect((await kubestead(cluster.stack, "ssh", worker(0), "--", "cat", "/var/tmp/runs")).stdout).to.equal("bare\n");

    await cluster.up({ "guest.files": [{ path: "/etc/motd", content: "edited" }] });
    expect(await cluster.on(worker(0), "cat /etc/motd")).to.equal("edited");
  });

  it("is then refreshed and destroyed from another folder, with no program", async () => {
    await cluster.stack.move();
    await cluster.stack.pulumi("refresh", "--yes", "--skip-preview").orThrow();
    await cluster.stack.destroy("--skip-preview").orThrow();
    expect(cluster.lab.proxmox.vms.map(({ id }) => id)).to.eql([900]);
  });
});
