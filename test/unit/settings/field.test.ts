// Stack files as people write them. test/site/field.test.ts has the cases that need a cluster.
import { expect } from "chai";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { rootCertificates } from "node:tls";
import { userChart } from "../../../components/addons/charts";
import { userManifests } from "../../../components/addons/manifest-files";
import { distributionOf } from "../../../components/distribution";
import { ANY_BIRTH } from "../../../components/distribution/contract";
import { ownedFileRules } from "../../../components/guest/owned-files";
import { asksForReboot } from "../../../components/settings/guest";
import { NO_ALLOWANCES } from "../../../components/settings/allowances";
import { planMachines } from "../../../components/settings/plan";
import { describeProblem } from "../../../components/settings/problems";
import { accepted, errorsOf, KEY1, KEY2, PRIVATE_KEY, warningsOf } from "./check";

const KUBEADM = { "kubernetes.distribution": "kubeadm", "kubernetes.version": "v1.34.3" };
const OBJECT = "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  note: |\n    café\n";

/** As Windows and editors save a text. */
const SAVED: Record<string, (text: string) => Buffer> = {
  "with a byte order mark": (text) => Buffer.from(`\ufeff${text}`),
  "with CRLF": (text) => Buffer.from(text.replaceAll("\n", "\r\n")),
  "as UTF-16": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "as big-endian UTF-16": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

describe("stack files from the field", () => {
  let folder: string;
  beforeEach(() => (folder = mkdtempSync(join(tmpdir(), "field-"))));
  afterEach(() => rmSync(folder, { recursive: true }));
  function file(name: string, content: string | Buffer): string {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  }
  const objectsOf = (manifests: unknown) =>
    userManifests(accepted({ manifests })).documents.flatMap((it) => it.objects);
  const owned = (path: string) => ({ "guest.files": [{ path, content: "a: b" }] });

  for (const [warning, edits] of [
    [/disable-network-policy: it has no value/, { "kubernetes.serverConfig.disable-network-policy": null }],
    [/flannel-backend.*no pod network/, { "kubernetes.serverConfig.flannel-backend": "none" }],
    [/no way to reach a Service/, { "kubernetes.serverConfig.disable-kube-proxy": true }],
    [/podNetwork is "none": no node will be Ready/, { ...KUBEADM, "kubernetes.kubeadm.podNetwork": "none" }],
    [/register-node=false/, { "controlPlane.agentConfig.kubelet-arg": ["register-node=false"] }],
    [/network.dns: 10.43.0.53 lies in kubernetes.serviceCidr/, { "network.dns": ["10.43.0.53"] }],
    [/kubernetes.mirror: 10.42.1.1 lies in kubernetes.podCidr/, { "kubernetes.mirror": "http://10.42.1.1:8080/k3s" }],
    [/set proxy.http/, { "guest.files": [{ path: "/etc/environment", content: "http_proxy=http://a:3128\n" }] }],
    [/set proxy.http/, { "guest.cloudConfig": { apt: { http_proxy: "http://a:3128" } } }],
    [
      /passes over the Secret while etcd-s3-timeout/,
      { "kubernetes.serverConfig": { "etcd-s3-config-secret": "s3", "etcd-s3-timeout": "1m" } },
    ],
  ] as const) {
    it(`warn: ${warning.source}`, () => expect(warningsOf(edits)).to.match(warning));
  }

  for (const [error, edits] of [
    [/write-kubeconfig-mode: YAML reads 0644 as 420.*quotes/, { "kubernetes.serverConfig.write-kubeconfig-mode": 420 }],
    [/maintenance.patch is 2027.1: .*quotes/, { "maintenance.patch": 2027.1 }],
    [/flux.branch is 1.1: .*quotes/, { flux: { url: "https://git.example/a.git", branch: 1.1 } }],
  ] as const) {
    it(`refuse: ${error.source}`, () => expect(errorsOf(edits).join()).to.match(error));
  }

  for (const [error, edits] of [
    [/files\[0\].path: kubestead writes .*serverConfig/, owned("/etc/rancher/k3s/config.yaml")],
    [/use kubernetes.registries/, owned("/etc/rancher/k3s/registries.yaml")],
    [/use a drop-in/, owned("/etc/systemd/system/k3s-agent.service")],
    [/use kubernetes.kubeadm.containerd/, { ...KUBEADM, ...owned("/etc/containerd/config.toml") }],
    [
      /cloudConfig.write_files: kubestead writes/,
      { "guest.cloudConfig.write_files": [{ path: "/etc/rancher/k3s/config.yaml" }] },
    ],
  ] as const) {
    it(`refuse a file of ours, and only warn a stack that had it: ${error.source}`, () => {
      const problems = (editsOwnedFiles: boolean) => [
        ...ownedFileRules(accepted(edits), { ...NO_ALLOWANCES, editsOwnedFiles }),
      ];
      expect(problems(false).map(describeProblem).join()).to.match(error);
      expect([problems(false)[0].warning, problems(true)[0].warning]).to.eql([false, true]);
    });
  }

  it("warn of nothing that is sound", () => {
    const serverConfig = { "write-kubeconfig-mode": 644, "flannel-backend": "none" };
    const charts = { cilium: { repo: "https://helm.cilium.io", chart: "cilium", version: "1.20.5", bootstrap: true } };
    const edits = { "kubernetes.serverConfig": serverConfig, charts, "controlPlane.memory": "1.5G" };
    expect(warningsOf({ ...edits, ...owned("/etc/rancher/k3s/config.yaml.d/50-mine.yaml") })).to.equal("");
  });

  it("turn S3 on for a Secret, with no other S3 option and in no file that restarts a node", () => {
    const settings = accepted({ "kubernetes.serverConfig.etcd-s3-config-secret": "s3" });
    const [distribution, [server]] = [distributionOf(settings), planMachines(settings).servers];
    expect(distribution.dropIns({ settings, machine: server, birth: ANY_BIRTH })[1].content).to.match(
      /^etcd-s3: true\netcd-snapshot-name: \S+\n$/,
    );
    expect(distribution.pendingFixes(settings, server)).to.eql(["snapshots in S3"]);
  });

  it("foresee a command's reboot", () => {
    const rebooting = [
      "reboot",
      "sudo /sbin/reboot",
      "a && systemctl reboot",
      "shutdown -r now",
      "shutdown now --reboot",
    ];
    const others = ["cat /run/reboot-required", "echo rebooted", "shutdown -c", "rm /etc/reboot.d/a"];
    expect([...rebooting, ...others].filter((command) => asksForReboot([command]))).to.eql(rebooting);
  });

  for (const [how, save] of Object.entries(SAVED)) {
    it(`read a manifest, a values file, a key and a CA that were saved ${how}`, () => {
      expect(objectsOf([file("SHOP.YAML", save(OBJECT))])).to.eql(objectsOf([OBJECT]));
      const chart = {
        chart: "oci://a.example/a",
        version: "1.0.0",
        valuesFile: file("values.yaml", save("a: café\n")),
      };
      const { valueFiles } = userChart("a", accepted({ charts: { a: chart } }).charts.a).release!;
      expect(valueFiles["file.yaml"].trim()).to.equal("a: café");
      const ca = `${rootCertificates[0]}\n`;
      const guest = { sshKeys: [file("my key.pub", save(`${KEY1} é\n`)), KEY2], trustedCas: file("ca.crt", save(ca)) };
      expect(accepted({ guest }).guest).to.eql(
        accepted({ guest: { sshKeys: [`${KEY1} é`, KEY2], trustedCas: ca } }).guest,
      );
    });
  }

  it("name the cause when a file is in a Windows code page, or empty", () => {
    const latin = file("a.yaml", Buffer.from(OBJECT, "latin1"));
    expect(warningsOf({ manifests: [latin, file("b.yaml", "")] })).to.match(
      /a.yaml: it is not UTF-8[^]*b.yaml: it holds no objects/,
    );
    const chart = { chart: "oci://a.example/a", version: "1.0.0", valuesFile: latin };
    expect(errorsOf({ charts: { a: chart } })).to.eql([
      `charts.a.valuesFile: ${latin}: it is not UTF-8; save it as that`,
    ]);
  });

  it("take a folder or a glob of manifests, in the order of their names", () => {
    for (const name of ["b.yml", "a.yaml", "deep/c.JSON"])
      file(
        name,
        JSON.stringify({ apiVersion: "v1", kind: "Namespace", metadata: { name: name.at(name.indexOf(".") - 1) } }),
      );
    file("README.md", "no objects");
    const names = (item: string) => objectsOf([item]).map(({ metadata }) => metadata.name);
    expect([names(folder), names(`${folder}/`), names(`${folder}/*`)]).to.eql([[..."abc"], [..."abc"], [..."ab"]]);
    expect(errorsOf({ manifests: [`${folder}/*.json`] }).join()).to.include("there is no .yaml, .yml or .json file");
  });

  for (const [error, edits] of [
    ["an address needs its checksum", { manifests: ["https://a.example/a.yaml"] }],
    ["an address needs its checksum", { manifests: [{ url: "https://a.example/a.yaml" }] }],
    ["give an https:// address", { manifests: [{ url: "http://a.example/a.yaml", checksum: "a".repeat(64) }] }],
    ["no such file", { "guest.sshKeys": "~/.ssh/missing.pub" }],
    ["give content or source", { "guest.files": [{ path: "/a" }] }],
    ["holds a private key", { "guest.trustedCas": PRIVATE_KEY }],
  ] as const) {
    it(`refuse: ${error}`, () => expect(errorsOf(edits).join()).to.include(error).and.not.include("BEGIN"));
  }

  it("take a file's bytes from its source, up to a limit", () => {
    const source = file("a.bin", Buffer.from([0, 255]));
    expect(accepted({ "guest.files": [{ path: "/a", source }] }).guest.files[0].source).to.equal("AP8=");
    const large = ["/a", "/b"].map((path) => ({ path, source: file("large", Buffer.alloc(300 * 1024)) }));
    expect(errorsOf({ "guest.files": large }).join()).to.include("the limit for all sources of a machine is 512 KiB");
  });
});
