import { expect } from "chai";
import { leaksIn, secretsOf } from "../lab/leaks";
import { kubeadm } from "./distributions";
import { liveCluster, server } from "./live-cluster";

const SERVER = server(0);

describe("kubeadm: a cluster at rest", () => {
  const cluster = liveCluster({ flavour: kubeadm, independent: true });
  const on = cluster.on.bind(cluster);

  it("gives workers nothing of the servers'", async () => {
    const { stack, lab, outputs } = cluster;
    const [, serversToken, certificateKey] = outputs.serverToken.split("::");
    const secrets = { ...(await secretsOf(stack, lab.proxmox)), serversToken, certificateKey };
    const snippet = lab.proxmox.files().find(({ id }) => id.includes("-worker-"))!.content;
    expect(leaksIn(snippet, secrets)).to.eql(["nodeToken"]);

    const kubeconfig = outputs.kubeconfig.replace(/client-certificate-data: .*\n.*client-key-data: .*/, "token: TOKEN");
    const readKeys = (token: string) =>
      lab.kubectl(kubeconfig.replace("TOKEN", token), "-n", "kube-system", "get", "secret", "kubeadm-certs");
    expect((await readKeys(serversToken)).code).to.equal(0);
    expect((await readKeys(outputs.nodeToken.split("::")[1])).stderr).to.include("Forbidden");
  });

  it("keeps as many whole snapshots as it is told to", async () => {
    await on(
      SERVER,
      "mkdir -p /var/backups/etcd && touch /var/backups/etcd/scheduled-london-a-server-0-100000000{1..5}",
    );
    await on(SERVER, "systemctl is-active cron && $(cut -d' ' -f7 /etc/cron.d/kubestead-snapshot)");
    const kept = (await on(SERVER, "ls -A /var/backups/etcd")).trim().split("\n");
    expect(kept).to.have.length(5).and.not.include(`scheduled-${SERVER}-1000000001`);
    await on(
      SERVER,
      `/opt/lab/etcd/bin/etcdutl snapshot restore /var/backups/etcd/${kept[4]} --data-dir /tmp/restored`,
    );
  });

  it("changes nothing in a second `up`", async () => {
    expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
  });
});
