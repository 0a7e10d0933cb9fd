import { expect } from "chai";
import { generatePrivateKey } from "sshpk";
import { expectInTurn, GENERAL_POOL, liveCluster, rolls, server, worker } from "./live-cluster";

describe("edits of a live cluster", () => {
  const key = generatePrivateKey("ed25519");
  const cluster = liveCluster({
    settings: {
      "workers.general": {
        ...GENERAL_POOL,
        count: 2,
        labels: { tier: "web", old: "yes" },
        taints: ["old=yes:NoSchedule"],
      },
      "kubernetes.agentConfig": { debug: true },
      "kubernetes.registries.mirrors": { "old.example": { endpoint: ["http://mirror.lab"] } },
      "guest.sshKeys": [key.toPublic().toString("ssh")],
      workerTemplate: undefined,
    },
  });
  const startedAt = (name: string, unit: string) =>
    cluster.on(name, `systemctl show --value -p ExecMainStartTimestampMonotonic ${unit}`);
  const logIn = () =>
    cluster.lab.ssh({ address: GENERAL_POOL.address, user: "kubestead", privateKey: key.toString("openssh") }, "true");

  it("changes labels, taints and keys with no restart, and removes what was removed", async () => {
    expect((await logIn()).code).to.equal(0);
    await cluster.kubectl("taint", "node", worker(0), "by-hand=yes:PreferNoSchedule");
    const before = await startedAt(worker(0), "k3s-agent");
    await cluster.up({
      "workers.general.labels": { tier: "db" },
      "workers.general.taints": ["new=yes:PreferNoSchedule"],
      "guest.sshKeys": undefined,
    });
    const { metadata, spec } = (await cluster.nodes())[worker(0)];
    expect(metadata.labels).to.include({ tier: "db" }).and.not.have.property("old");
    expect(spec.taints!.map((taint) => taint.key)).to.have.members(["by-hand", "new"]);
    expect((await logIn()).stderr).to.include("Permission denied");
    expect(await startedAt(worker(0), "k3s-agent")).to.equal(before);
  });

  it("rolls k3s's config, registries, cores and disks from node to node", async () => {
    const result = await cluster.up({
      "kubernetes.agentConfig": { "kubelet-arg": ["max-pods=77"] },
      "kubernetes.registries.mirrors": { "new.example": { endpoint: ["http://mirror.lab"] } },
      "workers.general.cores": 3,
      "workers.general.disk": "40G",
      "workers.general.extraDisks": [{ size: "8G" }],
    });
    expectInTurn(result, rolls(server(0), worker(0), worker(1)));
    for (const name of [worker(0), worker(1)]) {
      expect(await cluster.kubectl("get", "node", name, "-o", "jsonpath={.status.capacity.pods}")).to.equal("77");
      const files = await cluster.on(name, "cat /etc/rancher/k3s/*.yaml");
      expect(files)
        .to.include("new.example")
        .and.not.match(/old\.example|debug/);
      const { config, starts } = cluster.lab.proxmox.vm(name);
      expect([String(config.cores), starts]).to.eql(["3", 2]);
      expect(`${config.scsi0} ${config.scsi1}`).to.match(/size=40G.*size=8G/);
    }
    expect(cluster.lab.proxmox.vm(server(0)).starts).to.equal(1);
    expect((await cluster.nodes())[worker(0)].metadata.labels).to.not.have.property("old");
  });

  it("refuses, all at once, what cannot change", async () => {
    const edits = {
      "kubernetes.podCidr": "10.50.0.0/16",
      "kubernetes.serviceCidr": "10.51.0.0/16",
      "workers.general.disk": "20G",
    };
    const text = await cluster.failingUp(edits, []);
    for (const path of Object.keys(edits)) expect(text).to.include(`${path} would go from`);
    cluster.edit({
      "kubernetes.podCidr": undefined,
      "kubernetes.serviceCidr": undefined,
      "workers.general.disk": "40G",
    });
  });

  it("recovers when an edit that stops the only server is taken back", async () => {
    const text = await cluster.failingUp({ "kubernetes.serverConfig": { "kube-apiserver-arg": ["no-such-flag=1"] } });
    expect(text)
      .to.include(`${server(0)}: failed while starting k3s`)
      .and.include("kubernetes.serverConfig");
    await cluster.up({ "kubernetes.serverConfig": undefined });
    expect((await cluster.stack.preview("--refresh").orThrow()).changes).to.eql([]);
  });
});
