import { expect } from "chai";
import { startLab, waitFor } from "../lab";
import { type Libvirt, startLibvirt } from "../lab/libvirt";
import { cachePath } from "../lab/paths";
import { k3s } from "../life/distributions";
import { LiveCluster, planIn } from "../life/live-cluster";
import { BACKUP, command, fileApp, filesOf, logOf, namespace, withBucket, writeFiles } from "../recovery/apps";
import { laptopStack } from "./laptop";

const APP = "wiki/pages";

/** By these the k3s double runs Services and local-path, as `run.sh --with` has it do in a container. */
const WITH_PODS = "mkdir -p /opt/lab-parts/{helm,backup}; touch /opt/lab-parts/helm/helm-controller";

describe("a server on libvirt, with files on local-path", () => {
  withBucket();
  const cluster = new LiveCluster(k3s);
  let libvirt: Libvirt, files: string;

  async function untilAppRuns() {
    const phase = () => cluster.kubectl("get", "pods", "-n=wiki", "-o=jsonpath={.items[*].status.phase}");
    await waitFor(APP, async () => (await phase()) === "Running", { timeoutMs: 600_000, intervalMs: 5000 });
  }

  before(async () => {
    cluster.lab = await startLab();
    libvirt = await startLibvirt();
    cluster.stack = await laptopStack(cluster.lab, {
      "kubernetes.serverConfig": { "disable-helm-controller": true, disable: ["coredns"] },
      workers: undefined,
      guest: { trustedCas: [cachePath("helm/certificate/mirror.pem")], commands: [WITH_PODS] },
      backup: BACKUP,
    });
  });

  after(async () => {
    await libvirt?.stop();
    await cluster.lab?.stop();
  });

  it("is saved", async () => {
    await cluster.stack.up("--skip-preview").stream().orThrow();
    await cluster.witness();
    await cluster.apply(namespace("wiki"), fileApp(APP));
    await untilAppRuns();
    await writeFiles(cluster, APP);
    files = await filesOf(cluster, APP);
    expect(await command(cluster, "backup", "now")).to.include("Froze the pods of wiki/data-pages-0");
  });

  it("is not started empty on a host that has lost its domains, disks and leases", async () => {
    libvirt.virsh("destroy home-server-0; undefine home-server-0");
    for (const pool of libvirt.names("pool-list")) {
      for (const volume of libvirt.names("vol-list", pool)) libvirt.virsh("vol-delete", volume, "--pool", pool);
      libvirt.virsh(`pool-destroy ${pool}; pool-undefine ${pool}`);
    }
    const reserved = /<host [^>]*>/.exec(libvirt.virsh("net-dumpxml", "default"))![0];
    libvirt.virsh("net-update", "default", "delete", "ip-dhcp-host", reserved, "--live", "--config");
    expect(await cluster.failingUp({})).to.include("restoreFrom");
  });

  it("comes back in one `up`", async () => {
    cluster.edit({ restoreFrom: "latest" });
    expect(planIn(await cluster.stack.up("--skip-preview").stream().orThrow()).join()).to.include(
      "restore: the backup",
    );
    await cluster.expectWhole();
    await untilAppRuns();
    expect(await filesOf(cluster, APP)).to.equal(files);
    expect(await logOf(cluster, APP)).to.equal("found\n");
    await cluster.stack.up("--skip-preview", "--expect-no-changes").orThrow();
  });
});
