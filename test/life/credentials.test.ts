import { expect } from "chai";
import { API_ADDRESS, GENERAL_POOL, liveCluster, server, SERVERS, worker } from "./live-cluster";

describe("credentials", () => {
  const cluster = liveCluster({ settings: { "workers.general": GENERAL_POOL } });

  it("rotates the agent token, and names the clones that keep the old one", async () => {
    await cluster.cloneJoins("by-hand");
    const old = cluster.outputs;
    const { text } = await cluster.up({ "rotate.agentToken": 1 });
    const { nodeToken, serverToken } = cluster.outputs;
    expect(nodeToken).to.not.equal(old.nodeToken);
    expect(serverToken).to.equal(old.serverToken);
    expect(await cluster.on("london-a-server-0", "cat /var/lib/rancher/k3s/server/agent-token")).to.equal(
      `${nodeToken}\n`,
    );
    expect(await cluster.on(worker(0), "cat /etc/rancher/k3s/config.yaml")).to.include(nodeToken);
    expect(text).to.match(/Clones made by hand .*by-hand/);
    await cluster.cloneJoins("newer");
  });

  it("survives a power cut after that, and goes on with the new token", async () => {
    await cluster.powerCut(server(0));
    await cluster.powerCut(worker(0));
    expect(await cluster.on(server(0), "cat /var/lib/rancher/k3s/server/agent-token")).to.include(
      cluster.outputs.nodeToken,
    );
  });

  it("rotates the SSH key, and restarts nothing for it", async () => {
    const logIns = (privateKey: string) =>
      Promise.all(
        [SERVERS[0], GENERAL_POOL.address].map(
          async (address) => (await cluster.lab.ssh({ address, user: "kubestead", privateKey }, "true")).code,
        ),
      );
    const old = cluster.outputs.sshPrivateKey;
    const { text } = await cluster.up({ "rotate.sshKey": 1 });
    expect(await logIns(cluster.outputs.sshPrivateKey)).to.eql([0, 0]);
    expect(await logIns(old)).to.eql([255, 255]);
    expect(text).to.not.match(/: draining|: starting k3s/);
  });

  it("refreshes with a rotated Proxmox token", async () => {
    cluster.stack.setSecret("proxmox.apiToken", await cluster.lab.proxmox.rotateToken());
    const { changes } = await cluster.up({}, { flags: ["--refresh", "--run-program"] });
    expect(changes.filter(({ type }) => /Vm|File|command/.test(type))).to.eql([]);
  });

  it("destroys with a token that no `up` has seen, and names the clones that it leaves", async () => {
    cluster.stack.setSecret("proxmox.apiToken", await cluster.lab.proxmox.rotateToken());
    cluster.edit({ "controlPlane.protect": false });
    const { text } = await cluster.stack.destroy("--run-program", "--skip-preview").orThrow();
    expect(cluster.lab.proxmox.vms.map(({ name }) => name)).to.have.members(["by-hand", "newer"]);
    expect(text).to.match(/Clones made by hand .*by-hand.*newer/);
  });
});

describe("a rotation of the agent token, with a server down", () => {
  const cluster = liveCluster({
    settings: { "controlPlane.count": 3, "kubernetes.apiAddress": API_ADDRESS, "timeouts.connect": "20s" },
  });

  it("waits, and so does the template, whose clones go on joining", async () => {
    await cluster.lab.proxmox.crashGuest(cluster.lab.proxmox.vm(server(2)).id);
    expect(await cluster.failingUp({ "rotate.agentToken": 1 })).to.include("token must wait");
    const snippet = cluster.lab.proxmox.files().find(({ id }) => id.includes("-worker-"))!;
    expect(snippet.content).to.include(cluster.outputs.nodeToken);
    await cluster.cloneJoins("by-hand");
  });
});
