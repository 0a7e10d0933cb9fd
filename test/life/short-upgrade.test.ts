// The part of upgrade.test.ts that CI has time for.
import { expect } from "chai";
import { versions } from "../lab";
import { GENERAL_POOL, liveCluster, server, worker } from "./live-cluster";

describe("an upgrade of one server and a worker", () => {
  const { previous, current } = versions;
  const cluster = liveCluster({ settings: { "kubernetes.version": previous, "workers.general": GENERAL_POOL } });
  const snippet = () => cluster.lab.proxmox.files().find(({ id }) => id.includes("-worker-"))!.content;
  const running = async () => Object.values(await cluster.nodes()).map(({ status }) => status.nodeInfo.kubeletVersion);

  it("waits for a dead worker, and so does the template", async () => {
    await cluster.lab.proxmox.crashGuest(9100);
    const text = await cluster.failingUp({ "kubernetes.version": current, "timeouts.connect": "10s" });
    expect(text).to.include("must wait, since the cluster is degraded");
    expect(snippet()).to.include(previous).and.not.include(current);
    await cluster.lab.proxmox.powerOff(9100);
  });

  it("does not begin without its snapshot", async () => {
    const folder = "/var/lib/rancher/k3s/server/db/snapshots";
    await cluster.on(server(0), `mkdir -p ${folder} && mount -t tmpfs -o size=4k full ${folder}`);
    const text = await cluster.failingUp({ "timeouts.connect": undefined });
    expect(text).to.include("failed while taking a snapshot: it was not written");
    expect(await running()).to.eql([previous, previous]);
    await cluster.on(server(0), `umount ${folder}`);
  });

  it("then reaches every node, and the template", async () => {
    expect((await cluster.up()).text).to.include(`${worker(0)}: draining`);
    expect(await running()).to.eql([current, current]);
    expect(snippet()).to.include(current);
  });
});
