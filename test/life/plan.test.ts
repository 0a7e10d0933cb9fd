import { expect } from "chai";
import { leaksIn, secretsOf } from "../lab/leaks";
import { GENERAL_POOL, liveCluster, planIn, podsOn, server, worker } from "./live-cluster";

describe("the plan", () => {
  const hosts = ["london-a", "london-b"];
  const cluster = liveCluster({
    proxmox: { hosts },
    settings: { "workers.general": { ...GENERAL_POOL, count: 3 } },
  });

  /** The preview must change nothing, `up` must print the same, and then nothing must be left. */
  async function expectPlan(edit: Record<string, unknown>, lines: string[]) {
    const { stack, lab } = cluster;
    cluster.edit(edit);
    const asked = lab.proxmox.requests.length;
    expect(planIn(await stack.preview().orThrow())).to.eql(lines);
    expect(lab.proxmox.requests.slice(asked).filter(({ method }) => method !== "GET")).to.eql([]);
    expect(planIn(await cluster.up())).to.eql(lines);
    const next = await stack.preview().orThrow();
    expect([planIn(next), next.changes]).to.eql([[], []]);
  }

  it("tells a reboot from an edit in place and a removal, and is an output too", async () => {
    await cluster.apply(...podsOn(worker(2), 3));
    await expectPlan(
      { "workers.general.memory": "6G", "workers.general.count": 2, "controlPlane.labels": { a: "b" } },
      [
        `update in place: ${server(0)} (labels)`,
        `drain and reboot, one at a time: ${worker(0)}, ${worker(1)} (memory 4G to 6G)`,
        `remove: ${worker(2)} (3 pods will move)`,
      ],
    );
    const { stdout } = await cluster.stack.pulumi("stack", "output", "plan", "--json").orThrow();
    expect(JSON.parse(stdout)).to.eql([
      { action: "update in place", nodes: [server(0)], reasons: ["labels"] },
      { action: "drain and reboot", nodes: [worker(0), worker(1)], atOnce: 1, reasons: ["memory 4G to 6G"] },
      { action: "remove", nodes: [worker(2)], reasons: ["3 pods will move"] },
    ]);
  });

  it("is empty in a run with nothing to do", async () => {
    expect(planIn(await cluster.up())).to.eql([]);
    expect((await cluster.stack.outputs()).plan).to.eql([]);
  });

  it("names settings and never their values, and says when the only server will be away", async () => {
    cluster.stack.setSecret("guest.passwordHash", `$6$salt$${"a".repeat(86)}`);
    await expectPlan({ "kubernetes.serverConfig": { debug: true } }, [
      `drain and restart: ${server(0)} (serverConfig, passwordHash, the only server will be away, and the API with it)`,
      `update in place: ${worker(0)}, ${worker(1)} (passwordHash)`,
    ]);
    const secrets = { ...(await secretsOf(cluster.stack, cluster.lab.proxmox)), hash: "a".repeat(86) };
    expect(leaksIn(await cluster.stack.state(), secrets)).to.eql([]);
  });

  it("is known in the preview of a rotation", () =>
    expectPlan({ "rotate.sshKey": 1 }, [`update in place: ${server(0)}, ${worker(0)}, ${worker(1)} (sshKeys)`]));

  it("notices a VM that was deleted by hand, and makes it with today's settings", async () => {
    await cluster.lab.proxmox.deleteByHand(9100);
    await expectPlan({}, [`rebuild: ${worker(0)} (its VM is gone)`]);
    expect(cluster.lab.proxmox.vm(9100)).to.nested.include({ "config.memory": "6144", starts: 1 });
  });

  it("notices a template that was deleted by hand", async () => {
    await cluster.lab.proxmox.deleteByHand(9001);
    await expectPlan({}, ["rebuild: the template 9001 (its VM is gone)"]);
    expect(cluster.lab.proxmox.vm(9001).template).to.equal(true);
  });

  it("notices a VM that was migrated by hand, which takes edits where it is", async () => {
    const { proxmox } = cluster.lab;
    await proxmox.migrateByHand(9101, "london-b");
    await expectPlan({}, [`update in place: ${worker(1)} (it has migrated to london-b, and stays there, zone label)`]);
    expect(cluster.outputs.nodes.at(-1)!.host).to.equal("london-b");

    await cluster.up({ "workers.general.cores": 3, "workers.general.description": "web", "proxmox.tags": ["k8s"] });
    for (const { config } of [proxmox.vm(9100), proxmox.vm(9101)]) {
      expect(config).to.include({ cores: 3, tags: "k8s" });
      expect(config.description).to.match(/^web\n\nManaged by Pulumi/);
    }
    expect(proxmox.vm(9101).host).to.equal("london-b");
    expect((await cluster.stack.preview("--refresh").orThrow()).changes).to.eql([]);
    await cluster.up({ "workers.general.count": 1 });
    expect(proxmox.vms.map(({ id }) => id)).to.eql([9000, 9001, 9100]);
  });

  it("makes no new server when the only one is lost", async () => {
    await cluster.lab.proxmox.deleteByHand(9000);
    for (const flags of [[], ["--skip-preview"]])
      expect(await cluster.failingUp({}, flags)).to.match(/never starts an empty cluster.*controlPlane.restore/);
    expect(cluster.lab.proxmox.vms.map(({ id }) => id)).to.eql([9001, 9100]);
  });

  it("destroys what is left of that", async () => {
    cluster.edit({ "controlPlane.protect": false });
    await cluster.stack.destroy("--run-program").orThrow();
    expect(cluster.lab.proxmox.vms).to.eql([]);
  });
});
