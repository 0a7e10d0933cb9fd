// Turns what observe.sh prints into the data that a plan is made from.
import type {
  Applied,
  Claim,
  ClusterView,
  DroppedObject,
  KubeNode,
  NodeReport,
  ProxmoxDisk,
  Volume,
} from "./situation";

/** As much of a Node, a PersistentVolume and a claim as a plan needs. */
interface ApiObject {
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: { kind: string; name: string }[];
  };
  spec?: {
    taints?: { key: string; value?: string; effect: string }[];
    nodeAffinity?: { required?: { nodeSelectorTerms: Volume["terms"] } };
    capacity?: { storage: string };
    claimRef?: { namespace: string; name: string };
    csi?: { driver: string; volumeHandle: string; volumeAttributes?: Record<string, string> };
    unschedulable?: boolean;
  };
  status?: {
    phase?: string;
    conditions?: { type: string; status: string; reason?: string }[];
    nodeInfo?: { bootID: string; kubeletVersion: string };
  };
}

const INVENTORY = /^kubestead-(manifests|flux|autoscaler|load-balancer|volumes|oidc|chart-.+)$/;
const NEVER_DELETED = ["default", "kube-system", "kube-public", "kube-node-lease"];

function valuesOf(word: string, printed: string): string[] {
  return printed.split("\n").flatMap((line) => (line.startsWith(`${word} `) ? line.slice(word.length + 1) : []));
}

export function readReport(printed: string): NodeReport {
  const value = (word: string): string | undefined => valuesOf(word, printed)[0];
  const [installed, applied, ownNode] = [value("installed")?.split(" "), value("applied"), value("node")];
  const [owedFor, owedInBoot] = value("reboot")?.split(" ") ?? [];
  return {
    hasJoined: Boolean(value("joined")),
    bootId: value("boot") ?? "",
    installed: installed?.[0] ? { version: installed[0], certificatePeriod: Number(installed[1]) } : undefined,
    applied: applied ? (JSON.parse(applied) as Applied) : undefined,
    disruption: value("disruption") || undefined,
    files: value("files")?.split(" ")[0] ?? "",
    owesRestart: Boolean(value("restart")),
    patches: value("patches")?.match(/\S+/g) ?? [],
    owesRebootFor: owedInBoot === value("boot") ? owedFor : undefined,
    asksForReboot: Boolean(value("reboot-required")),
    service: (value("service") ?? "stopped") as NodeReport["service"],
    isApiReady: Boolean(value("api")),
    ownNode: ownNode === undefined ? undefined : ownNode ? readNode(JSON.parse(ownNode) as ApiObject) : null,
  };
}

/** `references` are those that `manifests` lists now. */
export function readClusterView(printed: string, adminServer: string, references: string[]): ClusterView {
  const words = (word: string): string[] => valuesOf(word, printed).flatMap((line) => line.match(/\S+/g) ?? []);
  const pairs = (word: string): Record<string, string> =>
    Object.fromEntries(
      words(word).flatMap((pair) => (pair.startsWith("=") ? [] : [pair.split("=") as [string, string]])),
    );
  const { items } = JSON.parse(valuesOf("objects", printed)[0]!) as { items: ApiObject[] };
  const ofKind = (kind: string): ApiObject[] => items.filter((item) => item.kind === kind);
  const pods: ClusterView["pods"] = {};
  for (const [node, owner] of words("pods").map((pod) => pod.split("/")))
    if (owner !== "DaemonSet" && owner !== "Node") pods[node!] = (pods[node!] ?? 0) + 1;
  return {
    adminServer,
    nodes: ofKind("Node").map(readNode),
    etcdMembers: words("etcd"),
    volumes: ofKind("PersistentVolume").map(({ metadata, spec, status }) => ({
      name: metadata.name,
      isBound: status?.phase === "Bound",
      terms: spec?.nodeAffinity?.required?.nodeSelectorTerms,
      disk: readDisk(spec),
    })),
    claims: ofKind("PersistentVolumeClaim").map(readClaim),
    pods,
    addons: words("addons").flatMap((name) => INVENTORY.exec(name)?.[1] ?? []),
    chartNamespaces: pairs("charts"),
    addresses: pairs("addresses"),
    dropped: valuesOf("dropped", printed).flatMap((line) => readDropped(line, references)),
  };
}

function readNode({ metadata: { name, labels = {}, annotations = {} }, spec, status }: ApiObject): KubeNode {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  return {
    name,
    labels,
    annotations,
    taints: (spec?.taints ?? []).map(({ key, value, effect }) => `${key}${value ? `=${value}` : ""}:${effect}`),
    isReady: ready?.status === "True",
    isCordoned: spec?.unschedulable === true,
    hasMissedRestore: ready?.reason === "Restored",
    version: status?.nodeInfo?.kubeletVersion ?? "",
    bootId: status?.nodeInfo?.bootID ?? "",
  };
}

/** The plugin's handle reads region/zone/storage/name. */
function readDisk({ csi, capacity, claimRef }: ApiObject["spec"] = {}): ProxmoxDisk | undefined {
  if (csi?.driver !== "csi.proxmox.sinextra.dev") return undefined;
  const [, host = "", datastore = "", ...name] = csi.volumeHandle.split("/");
  const isBackedUp = /^(1|true)$/.test(csi.volumeAttributes?.backup ?? "");
  const claim = claimRef && `${claimRef.namespace}/${claimRef.name}`;
  return { datastore, name: name.join("/"), host, size: capacity?.storage ?? "", isBackedUp, claim };
}

function readClaim({ metadata, status }: ApiObject): Claim {
  const { namespace, name, annotations = {}, ownerReferences = [] } = metadata;
  const release = annotations["helm.sh/resource-policy"] !== "keep" && annotations["meta.helm.sh/release-name"];
  const owners = [...ownerReferences, ...(release ? [{ kind: "HelmChart", name: release }] : [])];
  return {
    namespace: namespace!,
    name,
    isBound: status?.phase === "Bound" || status?.phase === "Lost",
    owners: owners.map((owner) => `${owner.kind}/${owner.name}`),
  };
}

/** Leaves out what addon.sh would keep. */
function readDropped(line: string, references: string[]): DroppedObject[] {
  const [kind = "", name = "", namespace, keep, fluxOwner] = line.split(" ");
  // An object outside any namespace may be listed under another one now.
  const isListed = !namespace && references.some((it) => it.replace(/^\S+ (\w+)[^/]*/, "$1") === `${kind}/${name}`);
  const stays = keep === "true" || fluxOwner || isListed || (kind === "Namespace" && NEVER_DELETED.includes(name));
  return stays ? [] : [{ kind, name, namespace: namespace || undefined }];
}
