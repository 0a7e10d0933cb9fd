import { expect } from "chai";
import { hasLoopDevices } from "../lab/guests/loop-device";
import { flavours } from "../life/distributions";
import { GENERAL_POOL, liveCluster, planIn, says, server, worker } from "../life/live-cluster";

const STORAGE = { bridge: "vmbr1", mtu: 9000, address: "172.16.5.20/24" };
const LONGHORN = { size: "1G", mount: "/var/lib/longhorn" };
const GPU = { machine: "q35", bios: "ovmf", numa: true, pci: ["gpu"], cache: "writeback", ssd: true };
/** Outputs of a VM that a refresh reads from its guest. They are no inputs, so nothing follows from them. */
const AGENT_READINGS = ["ipv4Addresses", "ipv6Addresses", "macAddresses", "networkInterfaceNames"];

for (const flavour of flavours) {
  describe(`${flavour.name}: a pool with its own hardware, cards and disks`, () => {
    before(async function () {
      if (!(await hasLoopDevices())) this.skip();
    });
    const cluster = liveCluster({
      flavour,
      proxmox: { storageBridge: true, blockDevices: true, directoryStorage: true, pciMappings: { gpu: ["london-a"] } },
      deployed: false,
      settings: {
        "guest.commands": ["echo cluster >>/root/order"],
        "kubernetes.agentConfig": { "kubelet-arg": "max-pods=50" },
        "workers.general": {
          ...{ ...GENERAL_POOL, ...GPU, diskDatastore: "disks", mtu: 1400 },
          networks: [STORAGE],
          extraDisks: [LONGHORN],
          guest: { packages: ["tree"], commands: ["echo pool >>/root/order; echo kept >/var/lib/longhorn/data"] },
          agentConfig: { "kubelet-arg": ["system-reserved=cpu=1"] },
        },
        workerTemplate: { networks: [{ bridge: "vmbr1" }], extraDisks: [LONGHORN], bios: "ovmf" },
      },
    });
    const configOf = (name: string) => cluster.lab.proxmox.vm(name).config;
    const routesOf = (name: string) => cluster.on(name, "ip route show default | cut -d ' ' -f 3");
    const addressOf = (name: string, card: string) => cluster.on(name, `ip -4 -oneline address show ${card}`);
    const expectSettled = async () => {
      const { changes } = await cluster.stack.preview("--refresh").orThrow();
      const isNewsFromAgent = ({ diffs }) => diffs.length > 0 && diffs.every((key) => AGENT_READINGS.includes(key));
      expect(changes.filter((change) => !isNewsFromAgent(change))).to.eql([]);
    };

    it("comes up from an image of its own, and the server has none of it", async () => {
      cluster.edit({ "workers.general.image.url": `${cluster.lab.mirror.imageUrl}?pool` });
      await cluster.stack.up("--skip-preview").orThrow();
      await cluster.witness();
      await cluster.expectWhole();
      const config = configOf(worker(0));
      expect(config).to.include({ machine: "q35", bios: "ovmf", numa: 1 });
      expect(config.efidisk0).to.match(/^disks:.*efitype=4m/);
      expect(config.hostpci0).to.include("pcie=1");
      for (const slot of ["scsi0", "scsi1"]) expect(config[slot]).to.match(/^disks:.*cache=writeback.*ssd=1/);
      expect(configOf(server(0))).to.not.have.any.keys("machine", "efidisk0", "net1");
      expect(cluster.lab.proxmox.files().filter(({ type }) => type === "import")).to.have.length(2);

      expect(await cluster.on(worker(0), "cat /root/order; command -v tree")).to.equal(
        "cluster\npool\n/usr/bin/tree\n",
      );
      expect(await cluster.on(server(0), "cat /root/order; ! command -v tree")).to.equal("cluster\n");
      const status = "-o=jsonpath={.status.capacity.pods} {.status.addresses[0].address}";
      expect(await cluster.kubectl("get", "node", worker(0), status)).to.equal(`50 ${GENERAL_POOL.address}`);
      await cluster.on(worker(0), "pgrep -f '[k]ubelet.*system-reserved=cpu=1'");
      expect(await cluster.on(worker(0), "cat /sys/class/net/eth0/mtu")).to.equal("1400\n");
      await cluster.on(worker(0), "ping -c 1 -M do -s 8900 -I 172.16.5.20 172.16.5.1");
      await expectSettled();
    });

    it("gives a clone its card and its disk, and no second default route", async () => {
      await cluster.cloneJoins("clone");
      expect(await addressOf("clone", "eth1")).to.match(/172\.16\.5\.1\d\d/);
      expect(await routesOf("clone")).to.equal("192.168.100.1\n");
      await cluster.on("clone", "mountpoint /var/lib/longhorn");
      await cluster.lab.proxmox.deleteByHand(cluster.lab.proxmox.vm("clone").id);
      await cluster.kubectl("delete", "node", "clone");
    });

    it("gives a live server a card, a disk and a board in a roll, beside a card added by hand, through a killed run", async () => {
      const byHand = "virtio=BC:24:11:00:00:99,bridge=vmbr1";
      await cluster.lab.proxmox.pvesh("PUT", "/nodes/london-a/qemu/9000/config", { net1: byHand });
      const edit = {
        ...GPU,
        networks: [{ bridge: "vmbr1" }],
        extraDisks: [{ size: "1G" }, { size: "1G", mount: "/srv/a" }],
      };
      cluster.edit(Object.fromEntries(Object.entries(edit).map(([key, value]) => [`controlPlane.${key}`, value])));
      const [line, ...others] = planIn(await cluster.stack.preview().orThrow());
      expect(others).to.eql([]);
      expect(line)
        .to.match(/^drain and reboot: london-a-server-0 /)
        .and.include("bios seabios to ovmf, machine pc to q35")
        .and.include("a further card on vmbr1");
      await cluster.killedUp(says("rebooting"));
      await cluster.up();
      expect(configOf(server(0)))
        .to.include({ machine: "q35", bios: "ovmf", net1: byHand })
        .and.to.have.property("efidisk0");
      expect(configOf(server(0)).scsi2).to.include("cache=writeback");
      expect([await addressOf(server(0), "eth1"), await routesOf(server(0))]).to.eql(["", "192.168.100.1\n"]);
      expect(await addressOf(server(0), "eth2")).to.include("172.16.5.1");
      await cluster.on(server(0), "mountpoint /srv/a");
      await expectSettled();
    });

    it("formats no disk that holds anything", async () => {
      const disk = "/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-scsi1";
      await cluster.on(server(0), `echo precious >${disk}`);
      expect(await cluster.failingUp({ "controlPlane.extraDisks[0].mount": "/srv/b" })).to.include(
        "the disk is not blank",
      );
      expect(await cluster.on(server(0), `head -n 1 ${disk}`)).to.equal("precious\n");
      cluster.edit({ "controlPlane.extraDisks[0].mount": undefined });
    });

    it("takes it all back, but for that card and the data", async () => {
      const gone = [...Object.keys(GPU), "networks"].map((key) => [`controlPlane.${key}`, undefined]);
      await cluster.up({
        ...Object.fromEntries(gone),
        "controlPlane.extraDisks[1].mount": undefined,
        "workers.general.networks": [{ ...STORAGE, address: "172.16.5.30/24" }],
        "workers.general.mtu": undefined,
        "workers.general.extraDisks[0].mount": "/srv/moved",
      });
      expect(configOf(server(0)))
        .to.include({ machine: "pc", bios: "seabios", numa: 0 })
        .and.not.have.any.keys("net2", "hostpci0");
      expect(configOf(server(0))).to.have.property("net1");
      expect(configOf(server(0)).scsi0).to.not.match(/writeback|ssd=1/);
      await cluster.on(server(0), "! grep kubestead /etc/fstab && ! ls /etc/systemd/network/05-*");
      expect(await addressOf(worker(0), "eth1"))
        .to.include("172.16.5.30/24")
        .and.not.include("172.16.5.20");
      await cluster.powerCut(worker(0));
      expect(await cluster.on(worker(0), "cat /srv/moved/data /sys/class/net/eth0/mtu")).to.equal("kept\n1500\n");
      await expectSettled();
    });
  });
}
