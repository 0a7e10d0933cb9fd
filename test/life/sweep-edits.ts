import { generatePrivateKey } from "sshpk";
import { z } from "zod";
import { schema } from "../../components/settings/schema";
import { API_ADDRESS, GENERAL_POOL } from "./live-cluster";

interface Shape {
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | boolean;
  anyOf?: Shape[];
  secret?: boolean;
}

/** Every field of the schema, with `*` for a name of the user's. A list counts as one field. */
export function schemaFields(shape = z.toJSONSchema(schema, { io: "input" }) as Shape, path: string[] = []): string[] {
  const { properties, additionalProperties, anyOf = [], secret } = shape;
  const named = typeof additionalProperties === "object" && additionalProperties.properties;
  const inner = [
    ...Object.entries(properties ?? {}).flatMap(([key, field]) => schemaFields(field, [...path, key])),
    ...(named ? schemaFields(additionalProperties, [...path, "*"]) : []),
    ...anyOf.filter((choice) => choice.properties).flatMap((choice) => schemaFields(choice, path)),
  ];
  return inner.length > 0 && !secret ? inner : [path.join(".")];
}

export const SWEPT_STACK = {
  "proxmox.hosts": ["london-a", "london-b"],
  "controlPlane.count": 3,
  "kubernetes.apiAddress": API_ADDRESS,
  "workers.general": GENERAL_POOL,
};

/** Values that only the running lab knows. */
export interface LabValues {
  apiToken: string;
  hostPassword: string;
  hostKey: string;
  otherImage: string;
  caFile: string;
  /** Any file that exists. */
  file: string;
}

export interface Round {
  name: string;
  edits: Record<string, unknown>;
  /** Present when the preview must fail: texts that it must hold. */
  refusals?: string[];
}

const key = generatePrivateKey("ed25519");
const [privateKey, publicKey] = [key.toString("openssh"), key.toPublic().toString("ssh")];

const under = (prefix: string, edits: object) =>
  Object.fromEntries(Object.entries(edits).map(([path, value]) => [`${prefix}.${path}`, value]));

const machine = {
  description: "edited",
  cores: 3,
  sockets: 2,
  cpuType: "host",
  memory: "5G",
  disk: "40G",
  ioThread: false,
  extraDisks: [{ size: 8 }],
  pci: ["gpu"],
  labels: { tier: "db" },
  taints: ["tier=db:NoSchedule"],
  hosts: ["london-b"],
};
const guest = {
  sshKeys: [publicKey],
  passwordHash: `$6$salt$${"a".repeat(86)}`,
  packages: ["jq"],
  files: [{ path: "/etc/motd", content: "hello" }],
  commands: ["true"],
  afterJoin: ["true"],
  securityUpdates: false,
  cloudConfig: { timezone: "UTC" },
};
const own = (lab: LabValues, address: string) => ({
  ...{ machine: "q35", bios: "ovmf", numa: true, cache: "writeback", ssd: true, diskDatastore: "disks", mtu: 1400 },
  networks: [{ bridge: "vmbr1", vlan: 5, address }],
  agentConfig: { "kubelet-arg": "max-pods=50" },
  ...under("image", { url: lab.otherImage, checksum: "a".repeat(64) }),
  ...under("guest", { ...guest, trustedCas: lab.caFile }),
});
const chart = { "chart.address": "oci://charts.example/x", "chart.version": "9.9.9", "chart.values": { a: 1 } };

/** A round of edits that are each refused by name. */
function refused(name: string, edits: Record<string, unknown>): Round {
  return { name, edits, refusals: Object.keys(edits).map((path) => `${path} would go from`) };
}

/** Edits that do not exclude each other share a round, and so a preview. */
export function rounds(lab: LabValues): Round[] {
  return [
    {
      name: "access to Proxmox",
      edits: under("proxmox", {
        endpoint: "https://london-b:8006",
        apiToken: lab.apiToken,
        insecure: true,
        "timeouts.create": "1h",
        "timeouts.delete": "1h",
        "ssh.user": "root",
        "ssh.privateKey": undefined,
        "ssh.password": lab.hostPassword,
        ...under("ssh.hosts.london-a", { address: "london-a", port: 22, hostKey: lab.hostKey }),
      }),
    },
    {
      name: "maintenance",
      edits: under("maintenance", { patch: "2027-01", rebuild: { general: 1 }, hosts: [] }),
    },
    {
      name: "hosts and storage",
      edits: {
        ...under("proxmox", {
          hosts: ["london-c", "london-b"],
          diskDatastore: "disks",
          snippetDatastore: "shared",
          imageDatastore: "shared",
          pool: "cluster",
          tags: ["edited"],
          preflight: false,
        }),
        "network.dns": ["192.168.100.53"],
        "network.searchDomains": ["office.example"],
        "image.url": lab.otherImage,
        "image.checksum": "a".repeat(64),
      },
    },
    {
      name: "machines",
      edits: {
        ...under("controlPlane", { ...machine, count: 5, protect: false }),
        ...under("workers.general", { ...machine, count: 3, remove: ["london-a-general-0"], maxUnavailable: 2 }),
        ...under("workerTemplate", { ...machine, name: "other", vlan: 7, join: false }),
        "image.url": undefined,
        "image.template": "packer",
        discardVolumesOn: ["london-a-general-0"],
        discardObjects: ["Namespace/photos"],
      },
    },
    {
      name: "Kubernetes and guests",
      edits: {
        ...under("kubernetes", {
          version: "v1.35.1",
          apiAddress: "192.168.100.8",
          apiHostname: "k8s.example",
          mirror: "http://other.example",
          serverConfig: { debug: true },
          agentConfig: { debug: true },
          ...under("registries.mirrors.example", { endpoint: ["http://mirror.lab"], rewrite: { a: "b" } }),
          ...under("registries.configs.example.auth", { username: "u", password: "a-password" }),
          ...under("registries.configs.example.tls", {
            ca_file: "/a",
            cert_file: "/b",
            key_file: "/c",
            insecure_skip_verify: true,
          }),
        }),
        ...under("guest", guest),
        ...under("controlPlane.backup", { schedule: "@daily", retention: 9 }),
        ...under("controlPlane.backup.s3", { endpoint: "s3.example", bucket: "etcd", region: "r", folder: "f" }),
        ...under("controlPlane.backup.s3", { accessKey: "an-id", secretKey: "a-secret" }),
        ...under("rotate", { agentToken: 1, sshKey: 1 }),
        ...under("timeouts", { connect: "1m", ready: "1m", drain: "1m" }),
        ...under("bastion", { host: "london-a", port: 2222, user: "jump", privateKey, hostKey: publicKey }),
        ...under("ansible", { playbook: lab.file, when: "beforeInstall" }),
      },
    },
    {
      name: "a recovery",
      edits: {
        ...under("controlPlane", { restore: lab.file, survivor: "london-a-server-1" }),
        ...under("image", { url: undefined, file: lab.file }),
      },
      refusals: ["each ask for a recovery; remove one"],
    },
    {
      name: "add-ons",
      edits: {
        "proxmox.hosts": ["london-a", "london-b", "london-c"],
        ...under("autoscaler", {
          maxNodes: 3,
          headroom: 0.5,
          apiToken: lab.apiToken,
          endpoint: "https://london-b:8006",
        }),
        ...under("autoscaler", { insecure: true, revision: 1, ...chart }),
        ...under("flux", { url: "https://git.example/repo.git", branch: "live", path: "clusters", ...chart }),
        ...under("flux.secret", { username: "ci", password: "a-password" }),
        manifests: [{ apiVersion: "v1", kind: "Namespace", metadata: { name: "apps" } }],
      },
    },
    {
      name: "a service",
      edits: {
        ...under("charts.shop", { repo: "https://charts.example", chart: "shop", version: "1.0.0", namespace: "web" }),
        ...under("charts.shop", { valuesFile: lab.file, values: { a: 1 }, after: [], bootstrap: true }),
        ...under("charts.local", { chart: "oci://mirror.lab/local", version: "1.0.0", plainHTTP: true }),
        ...under("charts.shop.login", { username: "ci", password: "a-password" }),
        ...under("loadBalancer", { addresses: "192.168.100.240/29", ...chart }),
        ...under("volumes", { datastores: ["local-lvm"], backup: true, apiToken: lab.apiToken, ...chart }),
        ...under("volumes", { endpoint: "https://192.168.100.3:8006", ownerId: 900_000_001, reclaimPolicy: "Delete" }),
      },
    },
    {
      name: "https",
      edits: {
        ...under("https", { domain: "apps.example.com", ...chart }),
        ...under("https.acme", { email: "me@example.com", server: "https://acme.example", ca: lab.caFile }),
        ...under("https.acme", { resolvers: ["10.0.0.1"], "cloudflare.apiToken": "a-token", solver: { dns01: {} } }),
        ...under("https.acme.rfc2136", {
          nameserver: "ns.example",
          keyName: "a",
          algorithm: "hmac-sha512",
          secret: "YQ==",
        }),
      },
      refusals: ["give one of cloudflare, rfc2136 and solver"],
    },
    {
      name: "backups, a firewall and rotations",
      edits: {
        ...under("backup.s3", { endpoint: "s3.example", bucket: "backups", region: "eu", folder: "london" }),
        ...under("backup.s3", { accessKey: "an-id", secretKey: "a-secret-key" }),
        ...under("backup", { password: "a-password", timeout: "1h", image: "restic:1", mirror: "https://git.example" }),
        ...under("backup", {
          schedule: "@hourly",
          ping: "https://hc.example/a",
          maxPause: 10,
          claims: { "a/*": false },
        }),
        ...under("backup.keep", { hours: 1, daily: 2, weekly: 3, monthly: 4, yearly: 5 }),
        ...under("firewall", { ssh: ["10.0.0.0/8"], api: ["10.0.0.1"], nodePorts: ["10.0.0.2"], nodes: ["10.0.0.3"] }),
        ...under("rotate", { kubeconfig: 1, serverToken: 1, addonTokens: 1 }),
        restoreFrom: "latest",
        "proxmox.ca": lab.caFile,
        ...under("copyFrom.s3", { endpoint: "s3.example", bucket: "theirs", region: "eu", folder: "paris" }),
        ...under("copyFrom.s3", { accessKey: "an-id", secretKey: "a-secret-key" }),
        ...under("copyFrom", {
          password: "a-password",
          timeout: "1h",
          image: "restic:1",
          mirror: "https://git.example",
        }),
        "copyFrom.at": "2027-01-31",
      },
    },
    {
      name: "a site",
      edits: {
        ...under("controlPlane", own(lab, "172.16.5.10/24")),
        ...under("workers.general", own(lab, "172.16.5.20/24")),
        ...under("workerTemplate", { ...own(lab, "dhcp"), bridge: "vmbr1" }),
        ...under("proxy", { http: "proxy.example:3128", https: "proxy.example:3129", noProxy: ".example" }),
        ...under("proxy", { username: "nodes", password: "a-password" }),
        ...under("kubernetes.oidc", { issuer: "https://login.example", clientId: "k8s", ca: lab.caFile }),
        ...under("kubernetes.oidc", {
          usernameClaim: "email",
          groupsClaim: "teams",
          scopes: "email",
          clientSecret: "a-client-secret",
          roles: { a: { role: "view", namespaces: ["apps"] } },
        }),
        "guest.trustedCas": lab.caFile,
        "proxmox.mtu": 1450,
      },
    },
    ...[{ "image.file": lab.file }, { "image.template": "packer" }].map((image) => ({
      name: `each group's own ${Object.keys(image)}`,
      edits: Object.assign({}, ...["controlPlane", "workers.general", "workerTemplate"].map((it) => under(it, image))),
    })),
    refused("a group's own bridge", { "controlPlane.bridge": "vmbr1", "workers.general.bridge": "vmbr1" }),
    {
      name: "Flux over SSH",
      edits: {
        "flux.url": "git@git.example:repo.git",
        ...under("flux.secret", { privateKey, knownHosts: `git.example ${publicKey}` }),
      },
    },
    refused("the nodes' identity", {
      name: "other",
      ...under("controlPlane", {
        name: "boss",
        vmId: 8000,
        address: "192.168.100.30",
        vlan: 7,
        serverToken: "a-token",
      }),
      ...under("workers.general", { name: "hand", vmId: 8100, address: "192.168.100.40", vlan: 7 }),
      ...under("network", { subnet: "192.168.100.0/23", gateway: "192.168.100.254" }),
      ...under("kubernetes", { podCidr: "10.50.0.0/16", serviceCidr: "10.51.0.0/16" }),
      "proxmox.bridge": "vmbr1",
      "guest.user": "other",
    }),
    refused("fewer servers", { "controlPlane.count": 1 }),
    refused("smaller disks", { "controlPlane.disk": "20G" }),
    { name: "the VLAN", edits: { "proxmox.vlan": 7 }, refusals: ["controlPlane.vlan would go from"] },
    // The servers' run of ids steps over the template's.
    {
      name: "the template's id",
      edits: { "workerTemplate.vmId": 9500 },
      refusals: ["controlPlane.vmId would go from 9002 to 9001"],
    },
    {
      name: "a key of the user's",
      edits: {
        "guest.privateKey": privateKey,
        "image.url": undefined,
        "image.template": "packer",
        workerTemplate: undefined,
      },
      refusals: ["guest.privateKey would go from"],
    },
    {
      name: "another distribution",
      edits: under("kubernetes", {
        distribution: "kubeadm",
        imageRepository: "registry.example",
        ...under("kubeadm", { podNetwork: "routes", ignorePreflightErrors: ["Swap"], kubelet: { maxPods: 50 } }),
        ...under("kubeadm", { kubeProxy: { mode: "ipvs" }, containerd: { disable_apparmor: true } }),
      }),
      refusals: ["kubernetes.distribution would go from"],
    },
    {
      name: "another cluster",
      edits: {
        controlPlane: undefined,
        "kubernetes.apiAddress": undefined,
        ...under("kubernetes.join", {
          endpoint: "https://192.168.100.50:6443",
          token: `K10${"a".repeat(64)}::node:secret`,
        }),
      },
      refusals: ["controlPlane.count would go from 3 to 0"],
    },
    {
      name: "another hypervisor",
      edits: {
        proxmox: undefined,
        workerTemplate: undefined,
        "controlPlane.vmId": undefined,
        "workers.general.vmId": undefined,
        ...under("libvirt", {
          uri: "qemu:///system",
          pool: "p",
          poolPath: "/p",
          network: "n",
          spice: true,
          emulate: true,
          shutdownTimeout: "1m",
        }),
      },
      refusals: ["libvirt would go from"],
    },
    { name: "two hypervisors", edits: { "libvirt.bridge": "br0" }, refusals: ["give this or proxmox, not both"] },
  ];
}
