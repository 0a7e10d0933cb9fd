// What a real Proxmox cluster does that a fresh host does not.
import { expect } from "chai";
import { rolePrivileges } from "../../components/hypervisor/proxmox/needs";
import { changesIn } from "../lab/inspect";
import { GENERAL_POOL, liveCluster, localVolume, server } from "../life/live-cluster";

describe("a pool named retired-hw, on a vnet, in a nested resource pool, behind tasks that are slow to show", () => {
  const node = "london-a-retired-hw-0";
  const cluster = liveCluster({
    deployed: false,
    proxmox: { vnets: { k8s: "lan" }, privileges: rolePrivileges(9).filter((privilege) => privilege !== "SDN.Use") },
    settings: { "proxmox.bridge": "k8s", "proxmox.pool": "lab/k8s", "workers.retired-hw": GENERAL_POOL },
  });

  it("comes up with a privilege on the vnet's own zone alone", async () => {
    const { proxmox } = cluster.lab;
    await proxmox.pvesh("POST", "/access/roles", { roleid: "Vnet", privs: "SDN.Use" });
    await proxmox.pvesh("PUT", "/access/acl", { path: "/sdn/zones/lan", users: "kubestead@pve", roles: "Vnet" });
    proxmox.faults.taskLagMs = 400;
    await cluster.stack.up().orThrow();
    await cluster.witness();
    expect([...proxmox.access.pool("lab/k8s").vms]).to.have.members([9000, 9001, 9100]);
  });

  it("is not taken for a retired template", async () => {
    expect(changesIn(await cluster.up())).to.eql([]);
  });

  it("runs again after a hardware edit under HA", async () => {
    const { proxmox } = cluster.lab;
    for (const id of [9000, 9100]) proxmox.manageByHa(id);
    await cluster.up({ "controlPlane.memory": "5G", "workers.retired-hw.memory": "3G" });
    expect([server(0), node].map((name) => proxmox.vm(name).config.memory)).to.eql(["5120", "3072"]);
    expect([9000, 9100].map((id) => proxmox.vm(id).starts)).to.eql([2, 2]);
  });

  it("is held back by the volume guard when it is removed", async () => {
    await cluster.apply(localVolume(node));
    expect(await cluster.failingUp({ workers: undefined })).to.include("it holds the local volumes photos");
    expect(cluster.lab.proxmox.vm(node).running).to.equal(true);
  });

  it("goes with consent, beside a storage that is off, and spares another owner's volume", async () => {
    const { proxmox } = cluster.lab;
    const stray = await Promise.all([9001, 9100].map((id) => proxmox.addStrayVolume(id)));
    proxmox.faults.offlineStores.add("nas");
    await cluster.up({ discardVolumesOn: await cluster.consentFor(), workerTemplate: undefined });
    expect(proxmox.vms.map(({ id }) => id)).to.eql([9000]);
    expect(proxmox.volumes()).to.include.members(stray);
  });
});
