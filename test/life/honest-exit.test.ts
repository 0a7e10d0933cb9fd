import { expect } from "chai";
import { generatePrivateKey } from "sshpk";
import { flavours } from "./distributions";
import { API_ADDRESS, GENERAL_POOL, liveCluster, planIn, server, SERVERS, worker } from "./live-cluster";

const shape = {
  "workers.general": { ...GENERAL_POOL, count: 2 },
  workerTemplate: undefined,
  "timeouts.connect": "20s",
};

for (const flavour of flavours) {
  describe(`${flavour.name}: an \`up\` with no edit`, () => {
    const cluster = liveCluster({ flavour, settings: shape });
    const service = flavour.name === "k3s" ? "k3s-agent" : "kubelet";

    it("starts a VM that is off, and a service that has stopped", async () => {
      await cluster.lab.proxmox.powerOff(9100);
      await cluster.on(worker(1), `systemctl stop ${service}`);
      expect(planIn(await cluster.up())).to.eql([
        `start: ${worker(0)} (its VM is off)`,
        `start: ${worker(1)} (its service has stopped)`,
      ]);
      await cluster.on(worker(1), `systemctl is-active ${service}`);
    });

    it("starts a whole cluster that is off", async () => {
      for (const { id } of cluster.lab.proxmox.vms) await cluster.lab.proxmox.powerOff(id);
      const result = await cluster.up({}, { watched: [] });
      expect(planIn(result)).to.eql([`start: ${server(0)}, ${worker(0)}, ${worker(1)} (its VM is off)`]);
    });

    it("brings back a worker whose Node was deleted", async () => {
      await cluster.kubectl("delete", "node", worker(0));
      expect(planIn(await cluster.up())).to.eql([
        `start: ${worker(0)} (the cluster does not hear from it)`,
        `update in place: ${worker(0)} (zone and region labels)`,
      ]);
    });

    it("fails on a service that does not start, and shows why", async () => {
      const fault = `/etc/systemd/system/${service}.service.d/fault.conf`;
      const lines = '[Service]\\nRestartSec=1\\nExecStartPre=/bin/sh -c "echo no room; exit 1"\\n';
      await cluster.on(
        worker(1),
        `mkdir -p $(dirname ${fault}); printf '${lines}' >${fault}; systemctl daemon-reload; systemctl stop ${service}`,
      );
      expect(await cluster.failingUp({})).to.match(
        new RegExp(`${worker(1)}: it is not Ready.*${service} stops again[^]*no room`),
      );
      await cluster.on(worker(1), `rm ${fault}; systemctl daemon-reload`);
      await cluster.up();
    });
  });
}

describe("three servers and two workers, of which the first server and a worker hang", () => {
  const cluster = liveCluster({
    settings: { ...shape, "controlPlane.count": 3, "kubernetes.apiAddress": API_ADDRESS },
  });
  const starts = () => cluster.lab.proxmox.vms.map((vm) => vm.starts);
  before(async () => {
    for (const id of [9000, 9100]) await cluster.lab.proxmox.crashGuest(id);
  });

  it("takes edits in place, labels and manifests through another server, holds a reboot back, and then fails", async () => {
    const key = generatePrivateKey("ed25519");
    const text = await cluster.failingUp({
      "guest.sshKeys": [key.toPublic().toString("ssh")],
      "workers.general.labels": { tier: "web" },
      "workers.general.memory": "3G",
      manifests: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "greeting" } }],
    });
    const verdict = text.slice(text.indexOf("The cluster is not whole"));
    for (const name of [server(0), worker(0)]) expect(verdict).to.include(`${name}: its VM runs, but`);
    expect(verdict).to.include(`${worker(1)}: memory 4G to 3G must wait`);

    for (const address of [SERVERS[1], SERVERS[2], "192.168.100.21"])
      expect(
        (await cluster.lab.ssh({ address, user: "kubestead", privateKey: key.toString("openssh") }, "true")).code,
      ).to.equal(0);
    expect((await cluster.nodes())[worker(1)].metadata.labels).to.include({ tier: "web" });
    await cluster.kubectl("get", "configmap", "greeting");
    expect(starts()).to.eql([1, 1, 1, 1, 1]);
  });

  it("removes the dead worker through another server", async () => {
    await cluster.failingUp({ "workers.general.remove": [worker(0)] });
    expect(Object.keys(await cluster.nodes())).to.have.members([server(0), server(1), server(2), worker(1)]);
    expect(cluster.lab.proxmox.vm(worker(1)).config.memory).to.equal("3072");
  });

  it("catches the server up once its VM is switched off by hand", async () => {
    await cluster.lab.proxmox.powerOff(9000);
    const result = await cluster.up({}, { watched: SERVERS.slice(1) });
    expect(planIn(result)).to.eql([`start: ${server(0)} (its VM is off)`, `update in place: ${server(0)} (sshKeys)`]);
    expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
  });
});
