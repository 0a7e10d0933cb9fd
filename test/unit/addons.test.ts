import { expect } from "chai";
import { load } from "js-yaml";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { flux } from "../../components/addons/flux";
import { kproximate, nodePrefix, templateName } from "../../components/addons/kproximate";
import { userManifests } from "../../components/addons/manifest-files";
import { referenceTo } from "../../components/addons/manifests";
import { helmChartOf, valuesSecretOf } from "../../components/addons/release";
import { autoscalerGrants, identityNeeds } from "../../components/hypervisor/proxmox/needs";
import { checkSettings } from "../../components/resources/read-settings";
import { planMachines } from "../../components/settings/plan";
import { describeProblem } from "../../components/settings/problems";
import { allPrivileges } from "../lab/proxmox/privileges";
import { deployCluster, mockPassword } from "./mocks";
import { londonA, root } from "./stack-file";

const SECRET = "11111111-2222-4333-8444-555555555555";
const TOKEN = `scaler@pve!k8s=${SECRET}`;
const REPOSITORY = "https://example.com/lab.git";
const scaled = (edits = {}) => londonA({ autoscaler: { maxNodes: 4 }, ...edits });
const errorsOf = (args: any) =>
  checkSettings(args, "london-a")
    .problems.filter(({ warning }) => !warning)
    .map(describeProblem);

function settingsOf(args: any) {
  expect(errorsOf(args)).to.eql([]);
  return checkSettings(args, "london-a").settings;
}

describe("add-on settings", () => {
  const refusals: [edits: object, message: string][] = [
    [{ workerTemplate: undefined }, "autoscaler: it clones the worker template"],
    [{ "workerTemplate.sockets": 2 }, "use 1, with cores: 8"],
    [{ "proxmox.hosts": ["a", "b"], "workerTemplate.hosts": ["a"] }, "each needs a copy"],
    [{ "proxmox.hosts": ["a", "b", "c"], "workerTemplate.vmId": [9001, 9101] }, "one for every host"],
    [{ "controlPlane.taints": "a=b:NoSchedule" }, "every fixed node is tainted"],
    [{ "kubernetes.version": "v1.32.1" }, "1.33 or newer"],
    [{ "kubernetes.serverConfig": { "disable-helm-controller": true } }, "take disable-helm-controller out"],
    [{ "autoscaler.apiToken": TOKEN.replace("k8s", "K8s") }, "use lower-case"],
    [{ "autoscaler.headroom": 0.1 }, "from 0.2 to 1"],
    [{ flux: { url: "git@example.com:lab.git" } }, "give privateKey and knownHosts"],
    [{ flux: { url: `https://me:${SECRET}@example.com/lab.git` } }, "move the login to flux.secret"],
    [{ flux: { url: "http://example.com/lab.git", secret: { password: SECRET } } }, "no login over plain HTTP"],
    [{ flux: { url: REPOSITORY, path: "../up" } }, "inside the repository"],
    [{ manifests: ["missing.yaml"] }, "missing.yaml: no such file"],
    [{ manifests: `a: 1\n---\nb: [${SECRET}\nc: }` }, "line 4 cannot be read as YAML: missed comma"],
    [{ manifests: [{ apiVersion: "v1", kind: "Secret" }] }, "needs a metadata.name"],
    [
      { manifests: [1, 2].map(() => ({ apiVersion: "v1", kind: "Pod", metadata: { name: "a" } })) },
      "Pod/a is listed twice",
    ],
  ];
  for (const [edits, message] of refusals) {
    it(`refuses with "${message}"`, () => {
      expect(errorsOf(scaled(edits)).join("\n"))
        .to.include(message)
        .and.not.include(SECRET);
    });
  }

  it("spells out a git host's short address", () => {
    const args = londonA({ flux: { url: "git@example.com:home/lab.git" } });
    expect(checkSettings(args, "a").settings.flux!.url).to.equal("ssh://git@example.com/home/lab.git");
  });

  it("plans a template on every host", () => {
    const { templates } = planMachines(settingsOf(scaled({ "proxmox.hosts": ["a", "b", "c"] })));
    expect(templates.map(({ vmId }) => vmId)).to.eql([9001, 10001, 11001]);
  });
});

describe("kproximate's values", () => {
  const access = { endpoint: "https://london-a:8006", apiToken: TOKEN, authority: "" };
  const scaling = { templateName: "t", nodePrefix: "p", access, queuePassword: "queuepassword" };
  const nameFor = (edits: object, token = "token") => templateName(settingsOf(scaled(edits)), "t", token);

  it("steer round its defects, and keep secrets in the Secret", () => {
    const release = kproximate(settingsOf(scaled()), scaling).release!;
    const [secret, chart] = [valuesSecretOf(release), helmChartOf(release, "autoscaler")] as any[];
    const {
      kproximate: { config },
      rabbitmq,
    } = load(chart.spec.valuesContent) as any;
    expect(`${chart.metadata.name}-rabbitmq`).to.equal("kproximate-rabbitmq");
    expect(config.kpNodeLabels).to.match(/^[^=,]+=[^=,]+$/);
    expect(config.waitSecondsForJoin).to.be.at.least(600);
    expect(config).to.include({ kpNodeDisableSsh: true, maxKpNodes: 4, kpNodeCores: 4, kpNodeMemory: "8192" });
    expect(config).to.include({ pmUrl: "https://london-a:8006/api2/json", pmUserID: "scaler@pve!k8s" });
    expect(rabbitmq.image.repository).to.equal("bitnamilegacy/rabbitmq");
    expect(JSON.stringify(chart)).not.to.include(SECRET).and.not.include("queuepassword");
    expect(atob(secret.data["secrets.yaml"])).to.include(SECRET).and.include("queuepassword");
  });

  it("rename the template for whatever shapes a clone, and for nothing else", () => {
    const shaping = [
      {},
      { "kubernetes.version": "v1.36.5" },
      { "guest.packages": "jq" },
      { "guest.files": [{ path: "/a", content: "b" }] },
      { "workerTemplate.memory": "6G" },
      { "workerTemplate.vmId": 9100 },
      { "autoscaler.revision": 1 },
    ];
    expect(new Set([...shaping.map((edits) => nameFor(edits)), nameFor({}, "rotated")]).size).to.equal(
      shaping.length + 1,
    );
    const others = {
      "autoscaler.maxNodes": 9,
      "controlPlane.cores": 8,
      "workerTemplate.description": "x",
      "proxmox.apiToken": TOKEN,
    };
    expect(nameFor(others)).to.equal(nameFor({}));
  });

  it("give names that Kubernetes takes, however long the cluster's", () => {
    const settings = settingsOf(scaled({ name: "sixteen-letters1-and-then-some-more" }));
    expect(`${nodePrefix(settings, "0123abcd")}-${SECRET}`)
      .to.match(/^sixteen-letters1-0123abcd-/)
      .and.have.length.below(64);
    expect(templateName(settings, "x".repeat(63), "token")).to.have.length(63);
  });

  it("need only privileges that Proxmox 8 and 9 both have, and that the docs list", () => {
    const settings = settingsOf(scaled({ "workerTemplate.pci": "gpu" }));
    const grants = autoscalerGrants(settings);
    const needed = [...grants, ...identityNeeds(grants)].flatMap(([, privileges]) => privileges);
    for (const version of ["8.4", "9"] as const) expect(allPrivileges(version)).to.include.members(needed);
    const page = readFileSync(join(root, "docs/addons.md"), "utf8");
    expect(needed.filter((privilege) => !page.includes(privilege))).to.eql([]);
  });
});

describe("Flux's objects", () => {
  it("leave the workloads, the namespace and the CRDs behind when they go", () => {
    const { release, documents } = flux(settingsOf(londonA({ flux: { url: REPOSITORY } })));
    const objects: any[] = [
      ...release!.needs,
      helmChartOf(release!, "flux", false),
      ...documents.flatMap((it) => it.objects),
    ];
    const of = (wanted: string) => objects.find(({ kind }) => kind === wanted);
    expect(of("Kustomization").spec.deletionPolicy).to.equal("Orphan");
    expect(of("Namespace").metadata.annotations).to.eql({ "kubestead.io/keep": "true" });
    expect((load(of("HelmChart").spec.valuesContent) as any).crds.annotations).to.eql({
      "helm.sh/resource-policy": "keep",
    });
    expect(of("GitRepository").spec.secretRef).to.equal(undefined);
  });
});

describe("the user's manifests", () => {
  it("reach kubectl as written, from text and lists", () => {
    const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {mode: 0644, text: '---'}\n";
    const list = {
      apiVersion: "v1",
      kind: "List",
      items: [{ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "b", namespace: "n" } }],
    };
    const { documents, problems } = userManifests({ manifests: [`# empty\n---\n${pod}---\n`, list] } as never);
    expect(problems).to.eql([]);
    expect(documents[0]!.text).to.equal(`\n${pod}`);
    expect(documents.flatMap(({ objects }) => objects.map(referenceTo))).to.eql([
      "default Pod/a",
      "n Deployment.apps/b",
    ]);
  });
});

describe("add-ons under mocks", () => {
  it("tell both charts of a cluster domain that is not the default", async () => {
    const scripts = async (edits: object) => {
      const made = await deployCluster(scaled({ flux: { url: REPOSITORY }, ...edits }));
      return ["cluster-flux", "cluster-autoscaler"].map((name) => made.named(name).inputs.stdin);
    };
    for (const script of await scripts({})) expect(script).to.not.include("clusterDomain");
    for (const script of await scripts({ "kubernetes.serverConfig.cluster-domain": "k8s.lab" }))
      expect(script).to.include("clusterDomain: k8s.lab");
  });

  const manifests = [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } }];
  const state = ({ type }: any) => (type.endsWith(":Token") ? { value: TOKEN } : undefined);

  it("are removed last, run nothing in a destroy, and carry secrets on stdin alone", async () => {
    const { named, resources } = await deployCluster(scaled({ flux: { url: REPOSITORY }, manifests }), { state });
    for (const addon of ["autoscaler", "flux", "manifests"]) {
      expect(named("cluster-dropped-addons").dependsOn).to.include(`cluster-${addon}`);
      expect(named(`cluster-${addon}`).secrets).to.include("stdin");
    }
    expect(named("cluster-manifests").dependsOn).to.include("cluster-flux");
    expect(resources.filter(({ inputs }) => inputs.delete)).to.eql([]);
    const plain = resources.map(({ inputs, secrets }) =>
      Object.entries(inputs).filter(([key]) => !secrets.includes(key)),
    );
    expect(JSON.stringify(plain))
      .not.to.include(SECRET)
      .and.not.include(mockPassword("cluster-autoscaler-queue-password"));

    expect(named("cluster-template-9001").deletedWith).to.equal("cluster-template-9001-keeper");
    expect(named("cluster-template-9001-keeper").dependsOn).to.include("cluster-template-fleet");
    expect(named("cluster-template-9001").secrets).not.to.include("name");
  });

  it("keep fixed workers out of kproximate's sums, by the label that it looks for", async () => {
    const { nodes } = (await deployCluster(scaled({ "workers.general.count": 1 }))).named("cluster-rollout").inputs
      .wanted;
    expect(nodes[1].labels).to.include({ "node-role.kubernetes.io/master": "true" });
  });

  it("make no Proxmox user when a token is given", async () => {
    const { resources } = await deployCluster(scaled({ "autoscaler.apiToken": TOKEN }));
    expect(resources.filter(({ type }) => /:(RoleLegacy|UserLegacy|Token|Acl)$/.test(type))).to.eql([]);
  });
});
