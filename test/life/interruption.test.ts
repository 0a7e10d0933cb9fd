import { expect } from "chai";
import { versions } from "../lab";
import { begun, GENERAL_POOL, liveCluster, type Point, says, server, worker } from "./live-cluster";

describe("a killed `pulumi up`", () => {
  const cluster = liveCluster({
    deployed: false,
    settings: { "kubernetes.version": versions.previous, "workers.general": { ...GENERAL_POOL, count: 2 } },
  });
  const asked =
    (method: string, path: RegExp): Point =>
    () =>
      cluster.lab.proxmox.requests.some((request) => request.method === method && path.test(request.path));

  /** Each run has to get past the point where the one before it died, in order to reach its own. */
  async function killAt(points: Record<string, Point>) {
    for (const [where, point] of Object.entries(points)) await cluster.killedUp(point, where);
  }

  it("finishes a create that died at twelve points", async () => {
    await killAt({
      "as the ledger is written": begun("ledger"),
      "while the storage is set up": asked("PUT", /^\/storage\//),
      "while the image downloads": asked("POST", /download-url$/),
      "while VMs are created": asked("POST", /\/qemu$/),
      "as the template is converted": asked("POST", /\/template$/),
      "while the server is prepared": says(`${server(0)}: waiting for cloud-init`),
      "as the first-boot snippet is detached": asked("PUT", /9000\/config$/),
      "while the cluster starts": says(`${server(0)}: starting k3s`),
      "while the server joins": begun("rollout"),
      "while a worker joins": says(`${worker(1)}: starting k3s`),
      "while the snippet is uploaded": begun("template-snippet-london-a"),
      "as the end is recorded": begun("rolled-out"),
    });
    await cluster.stack.up("--skip-preview").orThrow();
    await cluster.witness();
    await cluster.expectWhole();
    expect(cluster.lab.proxmox.vms.map(({ id }) => id)).to.eql([9000, 9001, 9100, 9101]);
    await cluster.cloneJoins("by-hand");
    await cluster.lab.proxmox.deleteByHand(cluster.lab.proxmox.vm("by-hand").id);
  });

  it("finishes an upgrade that died at eleven points", async () => {
    cluster.edit({ "kubernetes.version": versions.current });
    await killAt({
      "as the plan is printed": says("drain and restart"),
      "during the download": says("downloading k3s"),
      "during the snapshot": says("taking a snapshot"),
      "while the server drains": says(`${server(0)}: draining`),
      "while the server restarts": says(`${server(0)}: starting k3s`),
      "while a worker drains": says(`${worker(0)}: draining`),
      "while a worker restarts": says(`${worker(0)}: starting k3s`),
      "while the last worker drains": says(`${worker(1)}: draining`),
      "as the last worker returns": says(`${worker(1)}: returning to service`),
      "while the snippet is replaced": begun("template-snippet-london-a"),
      "as the end is recorded": begun("rolled-out"),
    });
    await cluster.up();
    const nodes = await cluster.nodes();
    for (const { name } of cluster.outputs.nodes)
      expect(nodes[name].status.nodeInfo.kubeletVersion).to.equal(versions.current);
    expect(cluster.lab.proxmox.files().find(({ id }) => id.includes("-worker-"))!.content).to.include(versions.current);
  });

  it("destroys all of it afterwards", async () => {
    cluster.edit({ "controlPlane.protect": false });
    await cluster.stack.destroy("--run-program", "--skip-preview").orThrow();
    await Promise.all(cluster.lab.proxmox.tasks.map(({ done }) => done));
    expect(cluster.lab.proxmox.vms).to.eql([]);
    expect(cluster.lab.proxmox.files()).to.eql([]);
  });
});
