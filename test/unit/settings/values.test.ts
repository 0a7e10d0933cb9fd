// Each value reaches its reader as it was meant, or the preview is refused with the cause.
import { expect } from "chai";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { deployProgram, failureOf, londonA } from "../mocks";
import { errorsOf } from "./check";

type Edits = Record<string, unknown>;

const folder = mkdtempSync(join(tmpdir(), "values-"));
function file(name: string, content: string): string {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const SHOP = { repo: "https://charts.example", chart: "shop", version: "1.2.3" };
const shop = (more: object) => ({ "charts.shop": { ...SHOP, ...more } });
const oidc = (more: object) => ({ "kubernetes.oidc": { issuer: "https://id.example", clientId: "k8s", ...more } });
const s3 = (more: object) => ({
  "controlPlane.backup.s3": { bucket: "etcd", accessKey: "a", secretKey: "b", ...more },
});
const configMap = (more: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: notes\n${more}`;
const rootDir = { "kubelet-arg": ["root-dir=/data/kubelet"] };
const volumes = { "volumes.datastores": ["local-lvm"] };
const proxy = { "proxy.http": "http://ada:password@proxy.example:3128" };

/** All that the program sends and exports, with what is in base64 decoded beside it. */
async function rendered(edits: Edits): Promise<string> {
  const { resources, outputs } = await deployProgram(londonA(edits));
  const texts = (value: unknown): string[] =>
    typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(texts);
  const text = texts([resources.map(({ inputs }) => inputs), outputs]).join("\n");
  const decoded = (text.match(/[\w+/]{16,}=*/g) ?? []).map((word) => Buffer.from(word, "base64").toString());
  return [text, ...decoded].join("\n").replaceAll(`'"'"'`, "'");
}

const SENT: [what: string, edits: Edits, expected: RegExp, absent?: RegExp][] = [
  ["a tag that Go would read as a number", shop({ values: { tag: "2026_01_15" } }), /tag: '2026_01_15'/],
  ["such an S3 key", s3({ accessKey: "0123_4567" }), /etcd-s3-access-key: '0123_4567'/],
  [
    "every digit of a long id",
    { kubernetes: '{"version": "v1.36.4", "oidc": {"issuer": "https://id.example", "clientId": 284617395028471937}}' },
    /oidc-client-id=284617395028471937/,
  ],
  ["a repeated key", { manifests: file("twice.yaml", configMap("  labels: {a: b, a: b}\n")) }, /ConfigMap\/notes/],
  [
    "JSON with escaped slashes",
    {
      manifests: file(
        "a.json",
        String.raw`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"b":"c:\/\/d"}}`,
      ),
    },
    /c:\/\/d/,
    /c:\\\/\\\/d/,
  ],
  [
    "an export, less what its cluster gave it",
    { manifests: file("export.yaml", configMap('  uid: of-another-cluster\n  resourceVersion: "4711"\n')) },
    /ConfigMap\/notes/,
    /of-another-cluster|resourceVersion"?: .4711/,
  ],
  ["the scope of usernameClaim", oidc({ usernameClaim: "email" }), /--oidc-extra-scope=email/],
  ["an OIDC client's secret", oidc({ clientSecret: "of-the-client" }), /--oidc-client-secret=of-the-client/],
  [
    "a role in its namespaces",
    oidc({ roles: { a: { role: "edit", namespaces: "shop" } } }),
    /shop RoleBinding\S+kubestead-oidc:edit/,
  ],
  [
    "the kubelet's folder",
    { ...volumes, "kubernetes.serverConfig": rootDir, "kubernetes.agentConfig": rootDir },
    /kubeletDir: \/data\/kubelet/,
  ],
  ["volumes that are retained and backed up", volumes, /reclaimPolicy: Retain[^]*backup: 'true'/],
  [
    "a login for Docker Hub",
    shop({
      repo: undefined,
      chart: "oci://registry-1.docker.io/team/shop",
      login: { username: "a", password: "password" },
    }),
    /"https:\/\/index\.docker\.io\/v1\/"/,
  ],
  ["plainHTTP", shop({ repo: undefined, chart: "oci://registry.example/shop", plainHTTP: true }), /plainHTTP"?: ?true/],
  [
    "the nodes that may announce an address",
    { "loadBalancer.addresses": "192.168.100.240", "workers.dmz": { vlan: 40 } },
    /nodeSelectors[^]{0,200}NotIn[^]{0,80}london-a-dmz-0/,
  ],
  [
    "a range on a further card's network",
    {
      "loadBalancer.addresses": "172.16.5.240",
      "controlPlane.networks": [{ bridge: "vmbr1", address: "172.16.5.10/24" }],
    },
    /IPAddressPool\S+kubestead-172-16-5-0-24/,
  ],
  [
    "a new cluster's own folder and snapshot name",
    s3({}),
    /etcd-s3-folder: london-a[^]*etcd-snapshot-name: scheduled-\w{8}/,
  ],
];

const SOPS = "password: ENC[AES256_GCM,data:c2FtcGxl,iv:aXY=,tag:dGFn,type:str]\nsops: {version: 3.9.0}\n";
const aliases = (name: string) =>
  `${configMap("").replace("notes", name)}a: &a ${"x".repeat(2 ** 14)}\nb: [${Array(900).fill("*a").join()}]\n`;

const REFUSED: [what: string, edits: Edits, cause: RegExp][] = [
  ["a switch that Pulumi has read as text", shop({ values: { ingress: { enabled: "no" } } }), /enabled.*write false/],
  ["a SOPS file of values", shop({ valuesFile: file("secrets.yaml", SOPS) }), /SOPS/],
  ["a SOPS manifest", { manifests: file("sops.yaml", configMap(SOPS)) }, /SOPS/],
  ["the manual's placeholder", s3({ secretKey: "set-with-secret" }), /stands in for a secret/],
  [
    "two settings that own one object",
    {
      ...shop({}),
      manifests: [
        { apiVersion: "helm.cattle.io/v1", kind: "HelmChart", metadata: { name: "shop", namespace: "kube-system" } },
      ],
    },
    /HelmChart\S+ belongs to charts.shop too/,
  ],
  [
    "a namespace that two would delete",
    {
      "autoscaler.maxNodes": 2,
      manifests: [{ apiVersion: "v1", kind: "Namespace", metadata: { name: "kproximate" } }],
    },
    /Namespace\/kproximate belongs to autoscaler too/,
  ],
  ["kubelets with different folders", { ...volumes, "kubernetes.agentConfig": rootDir }, /one root-dir for all/],
  [
    "a mirror named by its address",
    { "kubernetes.registries.mirrors": { "https://ghcr.io": { endpoint: "https://a.example" } } },
    /host and port alone/,
  ],
  [
    "a login in a mirror's address",
    { "kubernetes.registries.mirrors.ghcr.endpoint": "https://a:b@a.example" },
    /move it to/,
  ],
  [
    "a mirror that is no address",
    { "kubernetes.registries.mirrors.ghcr.endpoint": "http://[" },
    /mirrors.ghcr.endpoint/,
  ],
  ["a part of an address in noProxy", { ...proxy, "proxy.noProxy": "192.168." }, /give a host/],
  [
    "nesting past the limit",
    shop({ values: JSON.parse(`${'{"a":'.repeat(120)}1${"}".repeat(120)}`) }),
    /charts\.shop.*90 levels/,
  ],
  [
    "aliases that only together are too large",
    { manifests: [..."abc"].map((it) => file(`${it}.yaml`, aliases(it))) },
    /32 MiB/,
  ],
];

describe("values as people write them", () => {
  after(() => rmSync(folder, { recursive: true }));

  for (const [what, edits, expected, absent] of SENT) {
    it(`are sent: ${what}`, async () => {
      const text = await rendered(edits);
      expect([expected.test(text), absent?.test(text) ?? false]).to.eql([true, false]);
    });
  }

  for (const [what, edits, cause] of REFUSED) {
    it(`are refused, once: ${what}`, () => {
      expect(errorsOf(edits)).to.have.length(1).and.match(cause);
    });
  }

  it("are refused before any file is read, when there are thousands of charts", () => {
    const charts = Array.from({ length: 5000 }, (_, n) => [`c${n}`, { ...SHOP, valuesFile: "missing.yaml" }]);
    expect(errorsOf({ charts: Object.fromEntries(charts) }))
      .to.have.length(1)
      .and.not.match(/missing/);
  });

  it("list a fault once, however often aliases repeat it", () => {
    const levels = Array.from(
      { length: 9 },
      (_, n) => `- &l${n + 1} {apiVersion: v1, kind: List, items: [*l${n}, *l${n}, *l${n}]}`,
    );
    const text = `apiVersion: v1\nkind: List\nitems:\n- &l0 {apiVersion: v1, kind: Pod}\n${levels.join("\n")}\n`;
    expect(errorsOf({ manifests: file("repeated.yaml", text) })).to.have.length(1);
  });
});

describe("settings that would leak a secret", () => {
  const refusalOf = async (edits: Edits) => (await failureOf(deployProgram(londonA(edits)))).message;

  it("are refused for a new stack: the server token for workers, and `view` beside a proxy's password", async () => {
    const join = { endpoint: "https://192.168.100.50:6443", token: `K10${"a".repeat(64)}::server:secret` };
    expect(await refusalOf({ controlPlane: undefined, "kubernetes.join": join })).to.include("k3s token create");
    expect(await refusalOf({ ...proxy, ...oidc({ roles: { support: "view" } }) })).to.include(
      "{role: view, namespaces:",
    );
  });

  it("leave no login of image.url, and no OIDC client secret, in plain state", async () => {
    const edits = {
      "image.url": "https://ada:of-the-image@images.example/a.qcow2",
      ...oidc({ clientSecret: "of-the-client" }),
    };
    const { resources, outputs, secretOutputs } = await deployProgram(londonA(edits));
    const plain = [...resources, { name: "outputs", inputs: outputs, secrets: secretOutputs }].flatMap(
      ({ name, inputs, secrets }) =>
        Object.entries(inputs).flatMap(([key, value]) =>
          !secrets.includes(key) && /of-the-(image|client)/.test(JSON.stringify(value)) ? `${name}.${key}` : [],
        ),
    );
    expect(plain).to.eql([]);
  });
});
