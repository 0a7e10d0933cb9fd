// Stacks that the released code has damaged.
import { expect } from "chai";
import { waitFor } from "../lab";
import { GENERAL_POOL, liveCluster, type LiveCluster, server, SERVERS, worker } from "../life/live-cluster";
import { takeOver } from "./takeover";

async function halfDestroy({ stack }: LiveCluster) {
  const { code, changes } = await stack.destroy("--skip-preview");
  expect(code).to.not.equal(0);
  expect(changes.map(({ op, name }) => `${op} ${name}`)).to.include("delete cluster-server-server-secret");
}

async function recover(cluster: LiveCluster, killedAt?: string) {
  const { serverToken } = cluster.outputs;
  cluster.stack.useCheckout();
  cluster.stack.setSecret("controlPlane.serverToken", serverToken);
  if (killedAt) await cluster.killedUp(({ text }) => text.includes(killedAt));
  await cluster.up({}, { watched: [] });
  expect(cluster.outputs.serverToken).to.equal(serverToken);
  await cluster.powerCut(server(0));
}

const settings = { "workers.general": GENERAL_POOL };

describe("one server, after a released destroy that stopped at it", () => {
  const cluster = liveCluster({ released: 1, settings });

  it("is not given a new token, and recovers with the saved one", async () => {
    await halfDestroy(cluster);
    cluster.stack.useCheckout();
    expect(await cluster.failingUp({})).to.include("the cluster runs with another one; set controlPlane.serverToken");
    await cluster.kubectl("get", "configmap", "marker");
    await recover(cluster);
  });
});

describe("one server, which a released `up` has then given a new token", () => {
  const cluster = liveCluster({ released: 1, settings });

  it("recovers with the saved one", async () => {
    await halfDestroy(cluster);
    expect(await cluster.failingUp({})).to.include("encrypted with different token");
    await recover(cluster);
    await cluster.cloneJoins("by-hand");
  });
});

describe("three servers, of which a released destroy has left one", () => {
  const cluster = liveCluster({ released: 1, settings: { ...settings, "controlPlane.count": 3 } });

  it("recovers with the saved token and with its data, although the first try is killed", async () => {
    await halfDestroy(cluster);
    expect(cluster.lab.proxmox.vms.map(({ name }) => name)).to.eql([server(0)]);
    await recover(cluster, "making this server the only member");
    expect(await cluster.etcdMembers()).to.eql(SERVERS);
  });
});

describe("a server whose agent token the released code has rotated", () => {
  const cluster = liveCluster({ released: 1, settings: { ...settings, "guest.commands": ["touch /root/runs"] } });

  it("gets the remedy with no restart, and then survives a power cut", async () => {
    await cluster.up({ "rotate.agentToken": 1 });
    await takeOver(cluster);
    await cluster.powerCut(server(0));
    await cluster.powerCut(worker(0));
  });
});

describe("a server that has died of such a rotation", () => {
  const cluster = liveCluster({ released: 1, settings: { workerTemplate: undefined } });

  it("is brought back by an ordinary `up`", async () => {
    await cluster.up({ "rotate.agentToken": 1 });
    await cluster.on(server(0), "systemctl restart --no-block k3s");
    const journal = () => cluster.on(server(0), "journalctl --unit k3s --output cat");
    await waitFor("k3s to refuse", async () => (await journal()).includes("newer than datastore"));
    cluster.stack.useCheckout();
    await cluster.up({}, { watched: [] });
  });
});
