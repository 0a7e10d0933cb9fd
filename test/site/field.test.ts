// Stack files as people write them. test/unit/settings/field.test.ts has the cases that need no cluster.
import { expect } from "chai";
import { createHash, randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { kubestead, scratchDirectory, waitFor } from "../lab";
import { type Bucket, S3, startS3 } from "../lab/s3";
import { GENERAL_POOL, liveCluster, planIn, server, worker } from "../life/live-cluster";
import { ISSUER, type Issuer, startIssuer } from "./issuer";

const sha256 = (content: string | Buffer) => createHash("sha256").update(content).digest("hex");
const configMap = (name: string) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata:\n  note: |\n    café\n`;

const S3_LOGIN = {
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: "s3", namespace: "kube-system", annotations: { "kubestead.io/keep": "true" } },
  stringData: {
    "etcd-s3-endpoint": "mirror.lab:9000",
    "etcd-s3-insecure": "true",
    "etcd-s3-bucket": S3.bucket,
    "etcd-s3-access-key": S3.accessKey,
    "etcd-s3-secret-key": S3.secretKey,
  },
};

describe("a stack file from the field", () => {
  const description = "first line\r\n\tsecond, é";
  const cluster = liveCluster({
    proxmox: { hosts: ["london-a", "london-b"] },
    deployed: false,
    settings: {
      "proxmox.hosts": ["london-a", "london-b"],
      "controlPlane.description": description,
      "workerTemplate.description": description,
      "kubernetes.serverConfig": { "etcd-s3-config-secret": "s3" },
      manifests: [S3_LOGIN],
      "guest.commands": ["echo before >>/root/runs", "shutdown -r now", "echo after >>/root/runs"],
      "workers.general": { ...GENERAL_POOL, count: 2, image: { template: "packer" } },
    },
  });
  const large = randomBytes(300 * 1024);
  const nodes = [server(0), worker(0), worker(1)];
  let [folder, issuer] = [] as unknown as [string, Issuer];
  before(async () => ([folder, issuer] = [scratchDirectory("manifests"), await startIssuer()]));
  after(() => issuer?.stop());
  let s3: Bucket;
  before(async () => void (s3 = await startS3()));
  after(() => s3?.stop());

  it("comes up in one `up` through a reboot, from each host's own template, with a large file", async () => {
    const { proxmox } = cluster.lab;
    await proxmox.addTemplate("packer", { id: 500, name: "packer" });
    await proxmox.addTemplate("packer", { id: 501, name: "packer", host: "london-b" });
    const source = join(scratchDirectory("source"), "large.bin");
    writeFileSync(source, large);
    cluster.edit({ "guest.files": [{ path: "/opt/large.bin", source }] });
    await cluster.stack.up("--skip-preview").orThrow();
    await cluster.witness();
    await cluster.cloneJoins("clone");
    for (const name of [...nodes, "clone"])
      expect(await cluster.on(name, "cat /root/runs; sha256sum </opt/large.bin"), name).to.equal(
        `before\nafter\n${sha256(large)}  -\n`,
      );
    expect(proxmox.tasks.filter(({ type }) => type === "qmigrate")).to.eql([]);
    expect(new Set([worker(0), worker(1)].map((name) => proxmox.vm(name).host)).size).to.equal(2);
    await proxmox.deleteByHand(proxmox.vm("clone").id);
    await cluster.kubectl("delete", "node", "clone");
  });

  it("changes nothing in the next `up`, also after a refresh", async () => {
    expect((await cluster.stack.preview("--refresh").orThrow()).changes).to.eql([]);
    expect((await cluster.up()).changes).to.eql([]);
  });

  it("takes S3's login from a Secret", async () => {
    const { code, stderr } = await kubestead(cluster.stack, "snapshot", "save");
    expect([code, s3.keys().map((key) => key.split("-london")[0])], stderr).to.eql([0, ["bucket-check", "on-demand"]]);
  });

  const whileWatched = async (edit: Record<string, unknown>) => {
    let [mostDown, isOver] = [0, false];
    const watch = waitFor(
      "the run",
      async () => {
        const asked = [worker(0), worker(1)].map((name) =>
          cluster.on(name, "systemctl is-active k3s-agent").then(
            () => 0,
            () => 1,
          ),
        );
        mostDown = Math.max(mostDown, (await Promise.all(asked)).filter(Boolean).length);
        return isOver;
      },
      { timeoutMs: 900_000 },
    );
    const before = await cluster.bootIds();
    const result = await cluster.up(edit).finally(() => (isOver = true));
    await watch;
    const after = await cluster.bootIds();
    expect([mostDown, nodes.filter((name) => before[name] !== after[name])]).to.eql([1, [worker(0), worker(1)]]);
    return planIn(result);
  };

  it("drains and reboots live nodes one at a time for such a command", async () => {
    const edit = { "guest.files": undefined, "workers.general.guest.afterJoin": ["systemctl reboot"] };
    expect((await whileWatched(edit)).join("\n"))
      .to.include(`update in place: ${server(0)} (files)`)
      .and.include(`drain and reboot, one at a time: ${worker(0)}, ${worker(1)} (afterJoin, files)`);
  });

  it("waits out a reboot that it could not foresee", async () => {
    await whileWatched({ "workers.general.guest.afterJoin": ["systemctl start reboot.target --no-block"] });
  });

  it("applies a folder as Windows saves it, and an address with its checksum", async () => {
    writeFileSync(join(folder, "SHOP.YAML"), `\ufeff---\n${configMap("shop")}`.replaceAll("\n", "\r\n"), "utf16le");
    writeFileSync(join(folder, "till.yml"), `\ufeff${configMap("till")}`);
    issuer.files["/a.yaml"] = configMap("remote");
    cluster.stack.env.CURL_CA_BUNDLE = issuer.caFile;
    const url = `${ISSUER}/a.yaml`;
    expect(await cluster.failingUp({ manifests: [folder, { url, checksum: sha256("other") }] }, [])).to.include(
      `manifests[1]: its sum is ${sha256(configMap("remote"))}`,
    );
    await cluster.up({ manifests: [folder, { url, checksum: sha256(configMap("remote")) }] }, { flags: [] });
    const notes = await cluster.kubectl("get", "configmaps", "shop", "till", "remote", "-o=jsonpath={..data.note}");
    expect(notes).to.equal("café\n café\n café\n");
    delete issuer.files["/a.yaml"];
    expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
  });

  it("refuses a file that has been emptied, and only warns of one that always was", async () => {
    writeFileSync(join(folder, "todo.yaml"), "# later\n");
    expect((await cluster.up()).text).to.include("todo.yaml: it holds no objects");
    writeFileSync(join(folder, "till.yml"), "");
    expect(await cluster.failingUp({}, [])).to.include(
      "till.yml holds no objects, so this run would delete ConfigMap till",
    );
    writeFileSync(join(folder, "till.yml"), configMap("till"));
    expect(planIn(await cluster.up({ "manifests[1]": undefined }))).to.eql([
      "delete from the cluster: ConfigMap remote in default",
    ]);
  });
});
