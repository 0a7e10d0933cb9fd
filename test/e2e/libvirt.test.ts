// Real libvirtd and QEMU, with domains that boot nothing. test/libvirt is for guests that do boot.
import { expect } from "chai";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchDirectory, Stack } from "../lab";
import { type Libvirt, startLibvirt } from "../lab/libvirt";
import { type Mirror, startMirror } from "../lab/mirror";
import { must } from "../lab/process";

const [SERVER, WORKER] = ["home-server-0", "home-worker-0"];
const PASSWORD_HASH = `$6$salt$${"a".repeat(86)}`;

describe("libvirt, over qemu+ssh", () => {
  let libvirt: Libvirt, mirror: Mirror, stack: Stack;
  const up = (...flags: string[]) => stack.up("--skip-preview", ...flags);
  const domains = () => libvirt.names("list", "--all", "--name").sort();
  const volumes = () => libvirt.names("vol-list", "kubestead");
  const volume = (end: string) => volumes().find((name) => name.endsWith(end))!;
  const hostFile = (name: string) => libvirt.file(libvirt.virsh("vol-path", name, "kubestead"));
  const defineStranger = (name: string) => {
    const file = join(scratchDirectory("stranger"), "domain.xml");
    const xml = `<domain type="qemu"><name>${name}</name><memory>65536</memory><os><type>hvm</type></os></domain>`;
    writeFileSync(file, xml);
    libvirt.virsh("define", file);
  };

  before(async () => {
    mirror = await startMirror();
    libvirt = await startLibvirt();
    stack = await Stack.create({
      name: "home",
      project: "test/libvirt/machines",
      file: "../../../examples/Pulumi.laptop.yaml",
      secrets: { "guest.passwordHash": PASSWORD_HASH },
      settings: {
        libvirt: { uri: libvirt.remoteUri, network: "default", spice: true, shutdownTimeout: "10s" },
        image: { url: mirror.imageUrl, checksum: mirror.imageSha256 },
        network: { subnet: "192.168.122.0/24", gateway: "192.168.122.1" },
        controlPlane: { address: "192.168.122.10", description: "<a> & 'b' $(c)" },
        "workers.worker": { count: 1, address: "192.168.122.20" },
        workerTemplate: {},
      },
    });
    libvirt.letIn(stack.env);
  });

  after(async () => {
    await libvirt?.stop();
    await mirror?.stop();
  });

  it("leaves nothing of a domain that fails to start", async () => {
    stack.set("controlPlane.memory", "4000G");
    const { code, text } = await up();
    expect(code).not.to.equal(0);
    expect(text).to.include(`${SERVER}: failed while starting the domain`).and.not.include("a-secret-of-the-seed");
    expect(domains()).to.deep.equal([]);
    expect(volumes().join()).to.match(/^kubestead-\w{8}\.base_\w{8}\.qcow2$/);
  });

  it("refuses a name that somebody else's domain has", async () => {
    stack.set("controlPlane.memory", "2G");
    defineStranger(WORKER);
    const before = libvirt.virsh("dumpxml", WORKER);
    expect((await up()).text).to.include("a domain of that name is not this cluster's");
    expect(libvirt.virsh("dumpxml", WORKER)).to.equal(before);
    libvirt.virsh("undefine", WORKER);
  });

  it("runs each machine on its own copy-on-write disk, and keeps the seed secret", async () => {
    await up().orThrow();
    expect(libvirt.names("list", "--name", "--autostart")).to.have.members([SERVER, WORKER]);
    expect(libvirt.virsh("desc", SERVER)).to.equal("<a> & 'b' $(c)");
    expect(libvirt.virsh("domdisplay", SERVER)).to.match(/^spice:\/\/(127\.0\.0\.1|localhost):/);
    expect(libvirt.virsh("vol-dumpxml", volume(`${WORKER}.disk0.qcow2`), "kubestead"))
      .to.include(`<capacity unit='bytes'>${32 * 2 ** 30}<`)
      .and.match(/<backingStore>\s*<path>.*\.base_/);

    const seed = hostFile(volume(`${WORKER}.seed.iso`));
    expect(readFileSync(seed, "latin1")).to.include("192.168.122.20/24").and.include(PASSWORD_HASH);
    for (const name of volumes()) expect(statSync(hostFile(name)).mode & 0o077, name).to.equal(0);
    expect(await stack.state()).not.to.match(/a-secret-of-the-seed|\$6\$salt/);
  });

  it("changes nothing in a second up", async () => {
    expect((await up().orThrow()).changes).to.deep.equal([]);
  });

  it("restarts only the machine whose hardware is edited, whatever else is", async () => {
    const [run, uuid] = [libvirt.virsh("domid", SERVER), libvirt.virsh("domuuid", WORKER)];
    const file = join(scratchDirectory("image"), "newer.qcow2");
    must("qemu-img", "create", "-f", "qcow2", file, "1G");
    stack.set("image", { file });
    stack.set("libvirt.spice", false);
    stack.set("guest.passwordHash", undefined);
    const hardware = { cores: 3, memory: "1G", disk: "40G", extraDisks: [{ size: 7 }] };
    for (const [key, value] of Object.entries(hardware)) stack.set(`workers.worker.${key}`, value);
    await up().orThrow();

    expect([libvirt.virsh("domid", SERVER), libvirt.virsh("domuuid", WORKER)]).to.deep.equal([run, uuid]);
    expect(libvirt.virsh("dominfo", WORKER)).to.match(/running\nCPU\(s\): +3\n[^]*Max memory: +1048576 KiB/);
    expect(libvirt.virsh("domblkinfo", WORKER, "vda")).to.include(String(40 * 2 ** 30));
    expect(libvirt.virsh("domblkinfo", WORKER, "vdb")).to.include(String(7 * 2 ** 30));
    expect(volumes().filter((name) => name.includes(".base_"))).to.have.length(2);
  });

  it("gives a pool its own image, a further card, a cache mode and a disk that its guest can find", async () => {
    const edits = {
      image: { url: mirror.imageUrl },
      networks: [{ bridge: "virbr0", mtu: 1400, address: "172.16.5.20/24" }],
      cache: "writeback",
      "extraDisks[0].mount": "/srv/data",
    };
    for (const [key, value] of Object.entries(edits)) stack.set(`workers.worker.${key}`, value);
    await up().orThrow();
    expect(libvirt.virsh("dumpxml", WORKER))
      .to.match(/<interface type='bridge'>[^]*<mtu size='1400'/)
      .and.include("cache='writeback'")
      .and.include("<serial>extra0</serial>");
    expect(libvirt.virsh("dumpxml", SERVER)).to.not.include("<interface type='bridge'>");
    expect(volumes().filter((name) => /\._\w{8}base_/.test(name))).to.have.length(1);
  });

  it("starts a domain that is off, as the same machine", async () => {
    const before = await stack.outputs();
    libvirt.virsh("destroy", WORKER);
    await up().orThrow();
    expect(libvirt.names("list", "--name")).to.have.members([SERVER, WORKER]);
    expect(await stack.outputs()).to.eql(before);
  });

  it("rebuilds a domain in place, gives its old disks back, and frees them only at the end", async () => {
    // The path of the backing file is one that only the daemon's namespace has.
    const alone = (filename: string) =>
      `json:${JSON.stringify({ driver: "qcow2", backing: null, file: { filename } })}`;
    const onDisks = (...args: string[]) =>
      [0, 1].map((n) => must("qemu-io", ...args, alone(hostFile(volume(`${WORKER}.disk${n}.qcow2`)))));
    const areMarked = () => onDisks("-rU", "-c", "read -v 1M 16").map((dump) => dump.includes("5a 5a"));
    const [uuid, before] = [libvirt.virsh("domuuid", WORKER), volumes()];
    libvirt.virsh("destroy", WORKER);
    onDisks("-c", "write -P 0x5a 1M 4k");

    stack.set("maintenance.rebuild", { worker: 1 });
    await up().orThrow();
    expect(areMarked()).to.eql([false, false]);
    stack.set("maintenance", undefined);
    await up().orThrow();
    expect([areMarked(), volumes()]).to.eql([[true, true], before]);

    stack.set("maintenance.rebuild", { worker: 1 });
    for (let run = 0; run < 3; run++) await up().orThrow();
    expect([areMarked(), volumes(), libvirt.virsh("domuuid", WORKER)]).to.eql([[false, false], before, uuid]);
    expect(libvirt.virsh("desc", "--title", WORKER))
      .to.include("worker=1")
      .and.include("reimages 1");
    expect(libvirt.names("list", "--name")).to.include(WORKER);
  });

  it("notices a domain that was deleted by hand, and makes it anew under a new identity", async () => {
    const identities = async () => (await stack.outputs<{ identities: string[] }>()).identities;
    const [server, worker] = await identities();
    libvirt.virsh(`destroy ${WORKER}; undefine ${WORKER}`);
    await up().orThrow();
    expect(domains()).to.deep.equal([SERVER, WORKER]);
    expect(await identities())
      .to.include(server)
      .and.not.include(worker);
  });

  it("destroys all of its own once it has consent, and no domain that has taken a name since", async () => {
    expect((await stack.destroy()).text).to.include("protect");
    libvirt.virsh(`destroy ${WORKER}; undefine ${WORKER}`);
    defineStranger(WORKER);
    stack.set("controlPlane.protect", false);
    await stack.destroy("--run-program", "--skip-preview").orThrow();
    expect(domains()).to.deep.equal([WORKER]);
    expect(libvirt.names("pool-list", "--all")).to.deep.equal([]);
    expect(must("ls", libvirt.file("/var/lib/libvirt/images"))).to.equal("");
  });
});
