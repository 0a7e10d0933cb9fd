import { expect } from "chai";
import fc from "fast-check";
import { loadAll } from "js-yaml";
import { parse } from "smol-toml";
import { ANY_BIRTH, type Credentials } from "../../components/distribution/contract";
import { kubeadm } from "../../components/distribution/kubeadm";
import { bootstrapToken, certificateKey } from "../../components/distribution/kubeadm/tokens";
import { filesDigest } from "../../components/distribution";
import { bootstrapScript, cloneScript, memberVariables } from "../../components/guest/scripts";
import { checkSettings } from "../../components/resources/read-settings";
import { planMachines } from "../../components/settings/plan";
import { describeProblem } from "../../components/settings/problems";
import { londonA } from "./stack-file";

type Edits = Record<string, unknown>;

const HASH = `sha256:${"ab".repeat(32)}`;
const TOKEN = "abcdef.0123456789abcdef";
const [serverSecret, agentSecret] = ["s".repeat(48), "a".repeat(48)];
const nodeToken = `${HASH}::${bootstrapToken(agentSecret)}`;
const asServer: Credentials = { role: "server", serverSecret, agentSecret };
const asWorker: Credentials = { role: "worker", endpoint: "https://192.168.100.10:6443", nodeToken };

function check(edits: Edits) {
  const base = { "kubernetes.distribution": "kubeadm", "kubernetes.version": "v1.34.3" };
  return checkSettings(londonA({ ...base, ...edits }), "london-a");
}

const errors = (edits: Edits) => check(edits).problems.filter(({ warning }) => !warning);

function member(credentials: Credentials, edits: Edits = {}) {
  expect(errors(edits)).to.eql([]);
  const { settings } = check(edits);
  const { servers, templates } = planMachines(settings);
  const machine = credentials.role === "server" ? servers.at(-1)! : templates[0];
  return { settings, machine, credentials, keys: [], birth: ANY_BIRTH };
}

function file(path: string, edits: Edits = {}, credentials: Credentials = asServer) {
  return kubeadm.files(member(credentials, edits)).find((one) => one.path.endsWith(path))!.content;
}

function birth(credentials: Credentials, edits: Edits = {}) {
  return loadAll(kubeadm.memberVariables(member(credentials, edits)).FIRST_START_CONFIG as string) as any[];
}

describe("kubeadm's credentials", () => {
  it("are well formed for any secret, and differ with it", () => {
    const property = fc.property(fc.string(), (secret) => {
      expect(bootstrapToken(secret)).to.match(/^[a-z0-9]{6}\.[a-z0-9]{16}$/);
      expect(bootstrapToken(secret)).to.not.equal(bootstrapToken(`${secret}x`));
      expect(certificateKey(secret)).to.match(/^[0-9a-f]{64}$/);
    });
    fc.assert(property, { seed: 1 });
  });

  it("stay the same from one release of this library to the next", () => {
    expect([bootstrapToken("secret"), certificateKey("secret")]).to.eql([
      "sbv2p0.k9dzrqriof17ozdq",
      "bde54452245e617157b9e2bca26364a326baf479c11d8ccccffc6203814eb8c8",
    ]);
  });

  it("keep the CA's hash through a rotation", () => {
    expect(kubeadm.withAgentSecret(nodeToken, "new")).to.equal(`${HASH}::${bootstrapToken("new")}`);
  });

  it("give a clone the workers' token with the CA pinned, and nothing else", () => {
    const script = cloneScript(member(asWorker));
    for (const secret of [serverSecret, agentSecret, bootstrapToken(serverSecret), certificateKey(serverSecret)])
      expect(script).to.not.include(secret);
    expect(birth(asWorker)[0].discovery).to.eql({
      bootstrapToken: {
        apiServerEndpoint: "192.168.100.10:6443",
        caCertHashes: [HASH],
        token: bootstrapToken(agentSecret),
      },
    });
  });

  it("never expire", () => {
    expect(birth(asServer)[0].bootstrapTokens[0].ttl).to.equal("0s");
    const [secret] = loadAll(file("objects.yaml")) as any[];
    expect(`${secret.stringData["token-id"]}.${secret.stringData["token-secret"]}`).to.equal(nodeToken.split("::")[1]);
    expect(secret.stringData).to.not.have.property("expiration");
  });
});

describe("kubeadm's files", () => {
  const three = { "controlPlane.count": 3, "kubernetes.apiAddress": "192.168.100.9/24" };

  it("name the floating address, the lone server's, or none with DHCP", () => {
    const endpoint = (edits: Edits) => birth(asServer, edits)[1].controlPlaneEndpoint;
    expect([three, {}, { "controlPlane.address": "dhcp" }].map(endpoint)).to.eql([
      "192.168.100.9:6443",
      "192.168.100.10:6443",
      undefined,
    ]);
  });

  it("let only the first step start a cluster, and leave its server nothing to roll", () => {
    const [first, later] = [member(asServer, three), member({ ...asServer, nodeToken }, three)];
    expect(bootstrapScript(first, true)).to.include("certificateKey").and.not.include("JoinConfiguration");
    expect(memberVariables(later).FIRST_START_CONFIG).to.include("JoinConfiguration");
    expect(birth(later.credentials, three)[0].controlPlane).to.eql({
      localAPIEndpoint: { advertiseAddress: "192.168.100.12" },
      certificateKey: certificateKey(serverSecret),
    });
    expect(filesDigest(first)).to.equal(filesDigest(later));
  });

  it("give labels and taints at birth, and restart nothing for them", () => {
    const marks = {
      "workerTemplate.labels": { tier: "web", zone: "a" },
      "workerTemplate.taints": ["gpu:NoSchedule", "team=a:NoExecute"],
    };
    expect(birth(asWorker, marks)[0].nodeRegistration).to.deep.include({
      kubeletExtraArgs: [{ name: "node-labels", value: "tier=web,zone=a" }],
      taints: [
        { key: "gpu", effect: "NoSchedule" },
        { key: "team", value: "a", effect: "NoExecute" },
      ],
    });
    expect(birth(asServer)[0].nodeRegistration.taints).to.eql([]);
    const labelled = member(asServer, { "controlPlane.labels": { a: "b" }, "controlPlane.taints": ["a:NoSchedule"] });
    expect(filesDigest(labelled)).to.equal(filesDigest(member(asServer)));
  });

  it("pass on flags, names and the image repository", () => {
    const edits = {
      "kubernetes.imageRepository": "registry.example.com/k8s/",
      "kubernetes.apiHostname": "k8s.example.com",
      "kubernetes.serverConfig": { "kube-apiserver-arg": ["--oidc-required-claim=a=b", "profiling"], "tls-san": "x" },
    };
    const [, cluster] = loadAll(file("kubeadm.yaml", edits)) as any[];
    expect(cluster.imageRepository).to.equal("registry.example.com/k8s");
    expect(cluster.apiServer).to.deep.include({
      certSANs: ["127.0.0.1", "k8s.example.com", "x"],
      extraArgs: [
        { name: "oidc-required-claim", value: "a=b" },
        { name: "profiling", value: "true" },
        { name: "encryption-provider-config", value: "/etc/kubernetes/kubestead/encryption/config.json" },
      ],
    });
    expect(file("config.toml", edits)).to.include('"registry.example.com/k8s/pause:');
  });

  it("keep a kubelet flag as one word of text in the unit", () => {
    const edits = { "kubernetes.agentConfig": { "kubelet-arg": ['eviction-hard=a<5% "$HOME" \\'] } };
    expect(file("kubelet.service", edits, asWorker)).to.include(' "--eviction-hard=a<5%% \\"$$HOME\\" \\\\"\n');
  });

  it("give containerd its mirrors in order, with logins, certificates and the user's own keys", () => {
    const password = 'p"w\\\n[x]';
    const edits = {
      "kubernetes.kubeadm.containerd": { containerd: { snapshotter: "zfs" } },
      "kubernetes.registries": {
        mirrors: {
          "docker.io": { endpoint: ["z.example:5000", "https://a.example/v2/hub"] },
          "*": { endpoint: "all" },
        },
        configs: { "z.example:5000": { auth: { username: "me", password }, tls: { ca_file: "/ca.pem" } } },
      },
    };
    const capabilities = ["pull", "resolve"];
    expect(Object.entries(parse(file("docker.io/hosts.toml", edits)).host)).to.eql([
      ["https://z.example:5000", { capabilities, override_path: false, ca: "/ca.pem" }],
      ["https://a.example/v2/hub", { capabilities, override_path: true }],
    ]);
    expect(parse(file("z.example:5000/hosts.toml", edits)).ca).to.equal("/ca.pem");
    expect(file("_default/hosts.toml", edits)).to.include("https://all");
    const cri = (parse(file("config.toml", edits)) as any).plugins["io.containerd.grpc.v1.cri"];
    expect(cri.registry.configs["z.example:5000"].auth).to.eql({ username: "me", password });
    expect([cri.containerd.snapshotter, cri.containerd.runtimes.runc.options.SystemdCgroup]).to.eql(["zfs", true]);
  });

  it("leave the default pod network out when another is named", () => {
    const edits = { "kubernetes.kubeadm.podNetwork": "https://example.com/flannel.yml" };
    expect(file("objects.yaml")).to.include("kubestead-routes");
    expect(file("objects.yaml", edits)).to.not.include("kubestead-routes");
    expect(kubeadm.memberVariables(member(asServer, edits)).POD_NETWORK).to.equal("https://example.com/flannel.yml");
  });
});

describe("kubeadm's refusals", () => {
  const s3 = { bucket: "backups", accessKey: "a", secretKey: "b" };
  const k3s = { "kubernetes.distribution": "k3s" };
  const cases: [path: string, value: unknown, says: string, others?: Edits][] = [
    ["kubernetes.version", "v1.34.3+k3s2", "write v1.34.3"],
    ["kubernetes.version", "v1.32.9", "v1.33 or later"],
    ["controlPlane.restore", "./package.json", "use backup and restoreFrom"],
    ["controlPlane.serverToken", "x", "use backup and restoreFrom"],
    ["controlPlane.backup.s3", s3, "/var/backups/etcd"],
    ["controlPlane.backup.schedule", "@every 5m", "cron"],
    ["controlPlane.cores", 1, "2 or more"],
    ["controlPlane.memory", "1G", "2G or more"],
    ["kubernetes.apiAddress", undefined, "several servers need it", { "controlPlane.count": 3 }],
    ["kubernetes.serverConfig.disable", ["traefik"], "the keys here are kube-apiserver-arg"],
    ["kubernetes.agentConfig.kubelet-arg", ["a=1\nb"], "on one line"],
    ["kubernetes.registries.mirrors", { "a/b": { endpoint: "x" } }, "host and port alone"],
    [
      "kubernetes.registries.mirrors.hub.rewrite",
      { a: "b" },
      "only k3s",
      { "kubernetes.registries.mirrors.hub.endpoint": "x" },
    ],
    ["kubernetes.imageRepository", "https://example.com", "no scheme"],
    ["kubernetes.kubeadm.podNetwork", "flannel", "a manifest's URL"],
    ["workerTemplate.vlan", 7, "one segment"],
    ["kubernetes.imageRepository", "example.com", "that is for kubeadm", k3s],
    ["kubernetes.kubeadm", { podNetwork: "routes" }, "that is for kubeadm", k3s],
  ];
  for (const [path, value, says, others] of cases) {
    it(`${path}: ${says}`, () => {
      const found = errors({ ...others, [path]: value });
      expect(found.map((problem) => problem.path)).to.eql([path]);
      expect(found[0].fix).to.include(says);
    });
  }

  it("lets a small server through when its checks are waived", () => {
    const small = { "controlPlane.cores": 1, "controlPlane.memory": "1G" };
    expect(errors({ ...small, "kubernetes.kubeadm.ignorePreflightErrors": ["NumCPU", "Mem"] })).to.eql([]);
  });

  it("holds still what kubeadm reads only when the cluster is made", () => {
    const values = (edits: Edits) =>
      kubeadm.changeRules(check(edits).settings).map(({ path, value }) => `${path} ${value}`);
    const edits = {
      "kubernetes.apiAddress": "192.168.100.9",
      "kubernetes.imageRepository": "example.com",
      "kubernetes.serverConfig.etcd-arg": ["quota-backend-bytes=1"],
      "kubernetes.kubeadm.podNetwork": "/cni.yaml",
      "kubernetes.kubeadm.kubeProxy": { mode: "nftables" },
    };
    const changed = values(edits).filter((fact) => !values({}).includes(fact));
    expect(changed.map((fact) => fact.split(" ")[0])).to.eql(Object.keys(edits));
  });
});

describe("kubernetes.join", () => {
  const joining = (join: unknown) => ({ controlPlane: undefined, "kubernetes.join": join });
  const flags = `--token ${TOKEN} --discovery-token-ca-cert-hash ${HASH}`;

  it("reads a line however it was pasted", () => {
    for (const join of [
      `kubeadm join 10.0.0.5:6443 ${flags} \n`,
      `sudo kubeadm join 10.0.0.5:6443 --token ${TOKEN} \\\n\t--discovery-token-ca-cert-hash ${HASH}`,
      `$ sudo /usr/bin/kubeadm join \\\r\n  --discovery-token-ca-cert-hash="${HASH}" \\ --token='${TOKEN}' 10.0.0.5`,
      `kubeadm join 10.0.0.5:6443 ${flags} --cri-socket unix:///run/containerd/containerd.sock --v=5`,
      { endpoint: "10.0.0.5", token: `${HASH}::${TOKEN}` },
    ]) {
      const { settings, problems } = check(joining(join));
      expect(problems).to.eql([]);
      expect(settings.kubernetes.join).to.eql({ endpoint: "https://10.0.0.5:6443", token: `${HASH}::${TOKEN}` });
    }
  });

  it("waits for a line that is a Pulumi output", () => {
    expect(errors(joining(Promise.resolve("later")))).to.eql([]);
  });

  const faults: [says: string, join: unknown, others?: Edits][] = [
    ["makes a server", `kubeadm join a:6443 ${flags} --control-plane --certificate-key 00`],
    ["only the address", `kubeadm join a:6443 --token ${TOKEN} --discovery-token-unsafe-skip-ca-verification`],
    ["only the address", `kubeadm join a:6443 "${flags}`],
    ["a whole --discovery-token-ca-cert-hash", `kubeadm join a:6443 ${flags.slice(0, -1)}`],
    ["one address", `kubeadm join a:6443 ${flags}; reboot`],
    ["give endpoint and token", TOKEN],
    ["needs the CA's hash", { endpoint: "a", token: TOKEN }],
    ["set kubernetes.distribution", `kubeadm join a:6443 ${flags}`, { "kubernetes.distribution": "k3s" }],
    ["has its own", `kubeadm join a:6443 ${flags}`, { "kubernetes.kubeadm.podNetwork": "/cni.yaml" }],
  ];
  for (const [says, join, others] of faults) {
    it(`says "${says}", and never shows the token`, () => {
      const text = errors({ ...joining(join), ...others }).map(describeProblem);
      expect(text).to.have.length(1);
      expect(text[0]).to.include(says).and.not.include(TOKEN.slice(7));
    });
  }
});
