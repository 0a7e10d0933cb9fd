// Our own calls, where Proxmox is slow, locked or short of words. No guest runs.
import { expect } from "chai";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type Access, callApi, readVms, runTask } from "../../components/hypervisor/proxmox/api/client";
import { proxmoxControl } from "../../components/hypervisor/proxmox/api/control";
import { holdersOf } from "../../components/hypervisor/proxmox/api/ownership";
import { waitFor } from "../lab";
import { type Proxmox, startProxmox } from "../lab/proxmox";

const CLAIM = { key: "general-0", name: "node", vmId: 100 };
const VM = "/nodes/london-a/qemu/100";

for (const version of ["8.4", "9"] as const) {
  describe(`the client, on Proxmox ${version}`, () => {
    let proxmox: Proxmox;
    let access: Access;
    let warnings: string[];
    const { warn } = console;
    const control = () => proxmoxControl(access, "0123abcd");
    const seen = async () => (await control().observe([CLAIM]))[CLAIM.key];
    const outcome = (work: Promise<unknown>) => work.then(() => "done", String);

    beforeEach(async () => {
      proxmox = await startProxmox({ version, allocationMs: 20, hosts: ["london-a", "london-b"] });
      access = { endpoint: "https://london-a:8006", apiToken: proxmox.apiToken, insecure: true };
      const config = { name: "node", description: "kubestead:0123abcd:general-0:100", ide2: "local-lvm:cloudinit" };
      await proxmox.addStranger(100, { config });
      await proxmox.start(100);
      warnings = [];
      console.warn = (line) => warnings.push(line);
    });
    afterEach(() => ((console.warn = warn), proxmox.stop()));

    it("repeats a call on a connection that Proxmox has just closed", async () => {
      const sockets: Socket[] = [];
      const relay = createServer((socket) => {
        sockets.push(socket);
        socket.pipe(connect(8006, "london-a")).pipe(socket);
      });
      await once(relay.listen(0, "127.0.0.1"), "listening");
      const relayed = { ...access, endpoint: `https://127.0.0.1:${(relay.address() as AddressInfo).port}` };
      await callApi(relayed, "GET", "/version");
      await sleep(100);
      // The news of it has not arrived when the next call leaves.
      sockets[0]
        .unpipe()
        .once("data", () => sockets[0].resetAndDestroy())
        .resume();
      await callApi(relayed, "PUT", `${VM}/config`, { tags: "edited" }).finally(() => relay.close());
      expect([sockets.length, proxmox.vm(100).config.tags]).to.eql([2, "edited"]);
    });

    it("waits for a backup, and says so", async () => {
      proxmox.vm(100).config.lock = "backup";
      const removal = control().remove(await seen());
      await waitFor("a word of it", () => warnings.includes("VM 100: waiting for its backup to end"));
      expect(proxmox.vm(100).running).to.equal(true);
      delete proxmox.vm(100).config.lock;
      await removal;
      expect(proxmox.vms).to.eql([]);
    });

    it("sees the VMs and disks of a host whose statistics have stopped", async () => {
      proxmox.faults.unreportedHosts.add("london-a");
      expect((await readVms(access)).map(({ name }) => name)).to.eql(["node"]);
      expect(await control().hosts!.listVolumes(100)).to.have.length(2);
    });

    it("tells of the disks that a deletion has left, and makes no VM over them", async () => {
      const machine = await seen();
      proxmox.faults.offlineStores.add("local-lvm");
      await control().remove(machine);
      expect(warnings.join()).to.include("Could not remove disk 'local-lvm:vm-100-disk-0'");
      proxmox.faults.offlineStores.clear();
      const [{ fix }] = await holdersOf(access, "0123abcd", [{ ...CLAIM, path: "workers.general" }]);
      expect(fix).to.include("pvesm free local-lvm:vm-100-cloudinit");
    });

    it("leaves a protected VM running", async () => {
      await proxmox.pvesh("PUT", `${VM}/config`, { protection: 1 });
      expect(await outcome(control().remove(await seen()))).to.include("qm set 100 --protection 0");
      expect(proxmox.vm(100).running).to.equal(true);
    });

    it("adds no second disk for one that is pending", async () => {
      proxmox.vm(100).config.hotplug = "network";
      await proxmox.pvesh("POST", `${VM}/config`, { scsi1: "local-lvm:8" });
      const machine = await seen();
      const disks = [{ slot: "scsi1", spareSlot: "scsi30", size: 8, options: "local-lvm:8" }];
      expect(machine.disks).to.have.keys("scsi0");
      await control().reboot(machine, { hardware: machine.hardware, disks, details: {} });
      expect((await seen()).disks).to.have.keys("scsi0", "scsi1");
    });

    it("tries again when the host's clean-up holds the config", async () => {
      const message = "can't lock file '/var/lock/qemu-server/lock-100.conf' - got timeout";
      proxmox.faults.failNextTask("qmconfig", { message });
      await runTask(access, "PUT", `${VM}/config`, { tags: "edited" });
      expect(proxmox.vm(100).config.tags).to.equal("edited");
    });

    it("gives the reason from the log of a failed task", async () => {
      const volume = await proxmox.addStrayVolume(900_000_000);
      await proxmox.pvesh("PUT", `${VM}/config`, { scsi1: volume });
      expect(await outcome(control().hosts!.migrate(await seen(), "london-b", "london-b"))).to.include(
        "owned by other VM",
      );
      proxmox.vm(100).haState = "error";
      expect(await outcome(control().start(await seen()))).to.include("in error state");
      expect(await seen()).to.include({ hasHaFailed: true });
    });
  });
}
