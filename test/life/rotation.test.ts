import { expect } from "chai";
import { kubestead, versions } from "../lab";
import { guardedApp } from "./guarded-app";
import {
  API_ADDRESS,
  GENERAL_POOL,
  HOSTS,
  type LiveCluster,
  liveCluster,
  planIn,
  says,
  server,
  SERVERS,
  worker,
} from "./live-cluster";

const SECRET = "what-no-snapshot-may-show";
const KEYS = "cat /var/lib/rancher/k3s/server/cred/encryption-config.json";
const unwatched = { watched: [] };

async function expectShutOut({ lab }: LiveCluster, kubeconfig: string, servers: string[]) {
  for (const address of servers)
    expect((await lab.kubectl(kubeconfig, `--server=https://${address}:6443`, "get", "--raw=/api")).stderr).to.match(
      /Unauthorized|asked for the client to provide credentials|must be logged in/,
    );
}

async function expectSecret(cluster: LiveCluster, servers: string[]) {
  for (const address of servers) {
    const question = ["get", "secret", "vault", "-o=jsonpath={.data.key}", `--server=https://${address}:6443`];
    expect(atob(await cluster.kubectl(...question))).to.equal(SECRET);
  }
}

const startsOf = async (cluster: LiveCluster, name: string) =>
  Number(await cluster.on(name, "journalctl --output cat | grep -c 'k3s.* is up and running'"));

describe("rotations on one server and a worker, born with Secrets in clear", () => {
  const hosts = HOSTS.slice(0, 2);
  const cluster = liveCluster({
    proxmox: { hosts },
    settings: {
      "proxmox.hosts": hosts,
      "controlPlane.hosts": [hosts[0]],
      "workers.general": { ...GENERAL_POOL, hosts: [hosts[1]] },
      "kubernetes.version": versions.patched,
      "kubernetes.serverConfig": { "secrets-encryption": false },
      workerTemplate: undefined,
    },
  });
  let earlier: typeof cluster.outputs;

  it("turn encryption on", async () => {
    await cluster.kubectl("create", "secret", "generic", "vault", `--from-literal=key=${SECRET}`);
    const result = await cluster.up({ "kubernetes.serverConfig.secrets-encryption": true }, unwatched);
    expect(planIn(result).join()).to.include("rotate: the key for Secrets (they are encrypted from now on");
    const read = `curl -sS --cacert server-ca.crt --cert client.crt --key client.key https://127.0.0.1:2379/v3/kv/range -d '{"key": "${btoa("/registry/secrets/default/vault")}"}'`;
    const { kvs } = JSON.parse(await cluster.on(server(0), `cd /var/lib/rancher/k3s/server/tls/etcd; ${read}`));
    expect(atob(kvs[0].value)).to.match(/^k8s:enc:aescbc:/);
    await expectSecret(cluster, SERVERS.slice(0, 1));
  });

  describe("beside an app", () => {
    guardedApp(cluster);

    it("share one `up` and their restarts, and drain nothing", async () => {
      earlier = cluster.outputs;
      const running = () => cluster.kubectl("get", "pods", "-o=jsonpath={..containerID}");
      const starts = () => Promise.all([server(0), worker(0)].map((name) => startsOf(cluster, name)));
      const [containers, before, keys] = [await running(), await starts(), await cluster.on(server(0), KEYS)];
      const rotate = { kubeconfig: 1, serverToken: 1, agentToken: 1, sshKey: 1 };
      const result = await cluster.up({ rotate }, { flags: [], watched: [] });

      expect(planIn(result).join()).to.include("rotate: the server token").and.include("rotate: the client CA");
      expect(result.text).to.include("answers the earlier kubeconfig with 401").and.not.include(": draining");
      expect((await starts()).map((count, index) => count - before[index])).to.eql([4, 3]);
      expect(await running()).to.equal(containers);
      await expectShutOut(cluster, earlier.kubeconfig, SERVERS.slice(0, 1));
      expect(cluster.outputs.serverToken).to.not.equal(earlier.serverToken);
      expect(await cluster.on(server(0), "cat /var/lib/rancher/k3s/server/token")).to.equal(
        `${cluster.outputs.serverToken}\n`,
      );
      expect(await cluster.on(server(0), KEYS)).to.not.include(
        JSON.parse(keys).resources[0].providers[0].aescbc.keys[0].secret,
      );
      await expectSecret(cluster, SERVERS.slice(0, 1));
      const shown =
        result.text + (await cluster.stack.state()) + (await cluster.on(server(0), "cat /var/log/kubestead/*"));
      expect(
        shown.includes(cluster.outputs.serverToken.split(":").at(-1)!) || shown.includes("EC PRIVATE KEY"),
      ).to.equal(false);
      expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
    });
  });

  describe("afterwards", () => {
    it("only go forward", async () => {
      expect(await cluster.failingUp({ "rotate.kubeconfig": 0 }, [])).to.include("rotate.kubeconfig");
      cluster.edit({ "rotate.kubeconfig": 1 });
    });

    it("are done again by the run that restores the snapshot from before them", async () => {
      const snapshots = JSON.parse((await kubestead(cluster.stack, "snapshot", "list", "--json")).stdout);
      const { name } = snapshots.findLast((it) => it.name.startsWith("before-rotation"));
      const { serverToken } = cluster.outputs;
      await cluster.up({ "controlPlane.restore": name }, unwatched);
      await expectShutOut(cluster, earlier.kubeconfig, SERVERS.slice(0, 1));
      expect(await cluster.on(server(0), "cat /var/lib/rancher/k3s/server/token")).to.equal(`${serverToken}\n`);
      await expectSecret(cluster, SERVERS.slice(0, 1));
    });
  });
});

describe("rotations on three servers", () => {
  const cluster = liveCluster({
    proxmox: { hosts: HOSTS },
    settings: {
      "proxmox.hosts": HOSTS,
      "controlPlane.count": 3,
      "kubernetes.apiAddress": API_ADDRESS,
      "kubernetes.version": versions.patched,
      "rotate.kubeconfig": 1,
      workerTemplate: undefined,
    },
  });
  guardedApp(cluster);

  it("are not needed in a cluster that is born with a counter", async () => {
    expect(await startsOf(cluster, server(0))).to.equal(1);
  });

  it("are refused while a server is unwell", async () => {
    await cluster.on(server(2), "systemctl stop k3s");
    const text = await cluster.failingUp({ rotate: { kubeconfig: 2, serverToken: 1 } }, []);
    for (const counter of ["kubeconfig", "serverToken"])
      expect(text).to.include(`rotate.${counter}: every server must be healthy`);
    await cluster.on(server(2), "systemctl start k3s");
  });

  it("are finished although the run is killed in each pass", async () => {
    const { kubeconfig } = cluster.outputs;
    await cluster.kubectl("create", "secret", "generic", "vault", `--from-literal=key=${SECRET}`);
    for (const point of ["replacing the server token", "pass 1 of 3", "pass 2 of 3", "pass 3 of 3"])
      await cluster.killedUp(says(point), point);
    await cluster.up({}, unwatched);
    await expectShutOut(cluster, kubeconfig, SERVERS);
    await expectSecret(cluster, SERVERS);
  });

  it("leave a cluster that takes a power cut, a rebuilt server and a new worker", async () => {
    await cluster.powerCut(server(1));
    await cluster.up({ "maintenance.rebuild": { [server(2)]: 1 }, "workers.general": GENERAL_POOL });
    expect(await cluster.etcdMembers()).to.eql(SERVERS);
    await expectSecret(cluster, SERVERS);
  });
});
