// A double is worth what it refuses. Run inside test/lab/run.sh.
import { expect } from "chai";
import { readFileSync } from "node:fs";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import { startProxmox, type Proxmox, type ProxmoxOptions } from ".";
import { type Mirror, startMirror } from "../mirror";
import { waitFor } from "../process";

const qemu = "/nodes/london-a/qemu";

describe("the Proxmox double", function () {
  this.timeout(30_000);
  let proxmox: Proxmox;
  let mirror: Mirror;

  before(async () => (mirror = await startMirror()));
  after(() => mirror.stop());
  afterEach(() => proxmox.stop());

  async function start(options: ProxmoxOptions = {}) {
    proxmox = await startProxmox({ allocationMs: 20, ...options });
  }

  function api(method: string, path: string, token = proxmox.apiToken) {
    const options = { method, ca: readFileSync(proxmox.caFile), headers: { authorization: `PVEAPIToken=${token}` } };
    return new Promise<{ status: string; data: unknown }>((resolve, reject) => {
      request(`https://london-a:8006/api2/json${path}`, options, (response) => {
        const status = `${response.statusCode} ${response.statusMessage}`;
        text(response).then((body) => resolve({ status, data: body && JSON.parse(body).data }), reject);
      })
        .on("error", reject)
        .end();
    });
  }

  const outcome = (action: Promise<unknown>) => action.then(() => "accepted", String);
  const asRoot = (...call: Parameters<Proxmox["pvesh"]>) => outcome(proxmox.pvesh(...call));

  it("refuses a rotated token and a missing privilege, and hides what the token cannot audit", async () => {
    await start({ privileges: ["VM.Allocate"] });
    const old = proxmox.apiToken;
    await proxmox.rotateToken();
    await proxmox.addStranger(100);
    expect((await api("GET", "/version", old)).status).to.match(/^401/);
    expect((await api("POST", `${qemu}?vmid=101&cores=2`)).status).to.match(/^403.*VM.Config.CPU/);
    expect((await api("POST", `${qemu}?vmid=100`)).status).to.match(/^500.*already exists/);
    expect((await api("POST", `${qemu}?vmid=101&colour=red`)).status).to.match(/^400/);
    expect((await api("GET", "/cluster/resources?type=vm")).data).to.eql([]);
    expect((await api("GET", "/cluster/nextid?vmid=100")).status).to.match(/^400/);
  });

  it("gives a separated token only what both it and its user hold", async () => {
    await start({ privileges: ["VM.Audit", "Sys.Audit"] });
    const { value } = (await proxmox.pvesh("POST", "/access/users/kubestead@pve/token/own")) as { value: string };
    const held = async () => (await api("GET", "/access/permissions", `kubestead@pve!own=${value}`)).data;
    expect(await held()).to.eql({});
    await proxmox.pvesh("PUT", "/access/acl", { path: "/vms", tokens: "kubestead@pve!own", roles: "PVEVMAdmin" });
    expect(await held()).to.eql({ "/vms": { "VM.Audit": 1 } });
  });

  it("checks a download's content type, extension and checksum", async () => {
    await start({ version: "8.4" });
    const image = { url: mirror.imageUrl, content: "import", filename: "a.qcow2" };
    const download = (edit = {}) => asRoot("POST", "/nodes/london-a/storage/local/download-url", { ...image, ...edit });
    expect(await download()).to.contain("not configured for content-type 'import'");
    expect(await asRoot("PUT", "/storage/local", { content: "import", digest: "stale" })).to.contain("modified");
    await proxmox.pvesh("PUT", "/storage/local", { content: "import" });
    expect(await download({ filename: "a.img" })).to.contain("Parameter verification failed");
    expect(await download({ checksum: "00", "checksum-algorithm": "sha256" })).to.contain("checksum mismatch");
    expect(await download()).to.equal("accepted");
    expect(await download()).to.contain("refusing to override");
  });

  it("does not start a VM whose snippet or mapped device is missing", async () => {
    await start({ pciMappings: { gpu: ["london-b"] } });
    await proxmox.addStranger(100, { config: { ide2: "local-lvm:cloudinit", cicustom: "vendor=local:snippets/a" } });
    await proxmox.addStranger(101, { config: { hostpci0: "mapping=gpu" } });
    expect(await outcome(proxmox.start(100))).to.contain("volume 'local:snippets/a' does not exist");
    expect(await outcome(proxmox.start(101))).to.contain("mapping not found");
  });

  it("keeps a running VM's memory until it stops, and neither shrinks nor deletes it", async () => {
    await start();
    const vm = await proxmox.addStranger(100, { config: { memory: 512, cicustom: "vendor=local:snippets/a" } });
    await proxmox.start(100);
    await proxmox.pvesh("PUT", `${qemu}/100/config`, { memory: 1024, delete: "cicustom" });
    expect(vm.pending).to.eql({ memory: "1024" });
    expect(vm.config).to.include({ memory: "512" }).and.not.have.property("cicustom");
    expect(await asRoot("PUT", `${qemu}/100/resize`, { disk: "scsi0", size: "1G" })).to.contain("shrinking");
    expect(await asRoot("DELETE", `${qemu}/100`)).to.contain("is running");
    await proxmox.powerOff(100);
    expect(vm.config.memory).to.equal("1024");
  });

  it("keeps a template on a directory store while it has a linked clone", async () => {
    await start({ directoryStorage: true });
    await proxmox.addTemplate("coreos", { id: 100, name: "template", datastore: "disks" });
    await proxmox.pvesh("POST", `${qemu}/100/clone`, { newid: 101 });
    expect(await outcome(proxmox.deleteByHand(100))).to.contain("still in use");
    await proxmox.deleteByHand(101);
    await proxmox.deleteByHand(100);
  });

  it("only queues a request for a VM under HA", async () => {
    await start();
    const vm = await proxmox.addStranger(100);
    await proxmox.start(100);
    proxmox.manageByHa(100);
    await proxmox.powerOff(100);
    await proxmox.start(100);
    expect(vm.running).to.equal(true);
    await waitFor("HA to stop it", () => !vm.running, { timeoutMs: 10_000 });
    expect(await asRoot("DELETE", `${qemu}/100`)).to.contain("purge parameter not set");
  });

  it("neither stops a VM under a lock, nor unplugs its boot disk, nor drops a protected VM's unused one", async () => {
    await start();
    const vm = await proxmox.addStranger(100, { config: { scsi1: "local-lvm:1" } });
    await proxmox.start(100);
    vm.config.lock = "backup";
    expect(await outcome(proxmox.powerOff(100))).to.contain("locked (backup)");
    delete vm.config.lock;
    await proxmox.pvesh("PUT", `${qemu}/100/config`, { delete: "scsi1", protection: 1 });
    expect(await asRoot("PUT", `${qemu}/100/unlink`, { idlist: "unused0" })).to.contain("protection mode");
    expect(await asRoot("POST", `${qemu}/100/config`, { scsi0: "local-lvm:4" })).to.not.equal("accepted");
    expect(vm.pending).to.have.keys("scsi0");
  });

  it("takes a deleted disk out of the boot order, and imports a disk only from a VM on that host", async () => {
    await start({ hosts: ["london-a", "london-b"], sharedStorage: true });
    const vm = await proxmox.addStranger(100);
    await proxmox.pvesh("PUT", `${qemu}/100/config`, { delete: "scsi0" });
    expect(vm.config.boot).to.equal("order=net0");
    const far = await proxmox.addStranger(101, { host: "london-b", config: { scsi0: "shared:1" } });
    const scsi0 = `local-lvm:0,import-from=${String(far.config.scsi0).split(",")[0]}`;
    expect(await asRoot("POST", `${qemu}/100/config`, { scsi0 })).to.contain("101.conf' does not exist");
  });

  it("sweeps every storage for unreferenced disks, whoever's they are", async () => {
    await start();
    await Promise.all([proxmox.addStranger(100), proxmox.addStrayVolume(100)]);
    const sweep = () => asRoot("DELETE", `${qemu}/100`, { "destroy-unreferenced-disks": 1 });
    proxmox.faults.offlineStores.add("nas");
    expect(await sweep()).to.contain("storage 'nas' is not online");
    expect(proxmox.volumes()).to.have.length(1);
    proxmox.faults.offlineStores.clear();
    await sweep();
    expect(proxmox.volumes()).to.eql([]);
  });

  it("lists a new name late, makes no pool without its parent, and no VM without quorum", async () => {
    await start();
    await proxmox.addStranger(100);
    const names = async () => ((await api("GET", "/cluster/resources?type=vm")).data as any[]).map(({ name }) => name);
    expect(await names()).to.eql(["stranger"]);
    await proxmox.pvesh("PUT", `${qemu}/100/config`, { name: "renamed" });
    expect(await names()).to.eql(["stranger"]);
    expect(await asRoot("POST", "/pools", { poolid: "a/b" })).to.contain("parent 'a' of pool 'a/b' does not exist");
    proxmox.faults.noQuorum = true;
    expect(await outcome(proxmox.addStranger(101))).to.contain("no quorum");
  });

  it("times out the fifth allocation at once, and leaves no VM behind a failed task", async () => {
    await start();
    const outcomes = await Promise.all([100, 101, 102, 103, 104].map((id) => outcome(proxmox.addStranger(id))));
    expect(outcomes[4]).to.contain("got timeout");
    proxmox.faults.failNextTask("qmcreate");
    expect(await outcome(proxmox.addStranger(105))).to.contain("injected failure");
    expect(proxmox.vms.map(({ id }) => id)).to.eql([100, 101, 102, 103]);
  });
});
