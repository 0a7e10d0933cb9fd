// Turns what observe.sh prints into the data that a plan is made from.
import { CONFINED } from "./autoscaled";
import type {
  Applied,
  Claim,
  ClusterView,
  DroppedObject,
  KubeNode,
  NodeReport,
  ProxmoxDisk,
  Release,
  StorageClass,
  Volume,
} from "./situation";

/** As much of each kind as a plan needs. */
interface ApiObject {
  kind: string;
  metadata: {
    name: string;
    uid: string;
    creationTimestamp?: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: { apiVersion?: string; kind: string; name: string }[];
  };
  provisioner?: string;
  reclaimPolicy?: string;
  allowedTopologies?: { matchLabelExpressions: { values: string[] }[] }[];
  spec?: {
    taints?: { key: string; value?: string; effect: string }[];
    nodeAffinity?: { required?: { nodeSelectorTerms: Volume["terms"] } };
    capacity?: { storage: string };
    claimRef?: { namespace: string; name: string; uid?: string };
    csi?: { driver: string; volumeHandle: string; volumeAttributes?: Record<string, string> };
    unschedulable?: boolean;
    storageClassName?: string;
    persistentVolumeReclaimPolicy?: string;
    hostPath?: object;
    local?: object;
    nodeName?: string;
    source?: { persistentVolumeName?: string };
  };
  status?: {
    phase?: string;
    conditions?: { type: string; status: string; reason?: string }[];
    nodeInfo?: { bootID: string; kubeletVersion: string };
  };
}

const INVENTORY = /^kubestead-(manifests|flux|autoscaler|load-balancer|volumes|oidc|https|cert-manager|chart-.+)$/;
/** Every storage class of ours has this label. */
export const CLASS_LABEL = "kubestead.io/backup";
const ROTATIONS = "rotation.kubestead.io/";
const NEVER_DELETED = ["default", "kube-system", "kube-public", "kube-node-lease"];

function valuesOf(word: string, printed: string): string[] {
  return printed.split("\n").flatMap((line) => (line.startsWith(`${word} `) ? line.slice(word.length + 1) : []));
}

export function readReport(printed: string): NodeReport {
  const value = (word: string): string | undefined => valuesOf(word, printed)[0];
  const [installed, applied, ownNode] = [value("installed")?.split(" "), value("applied"), value("node")];
  const [owedFor, owedInBoot] = value("reboot")?.split(" ") ?? [];
  const [state, end] = value("certificates")?.split(" ") ?? [];
  return {
    hasJoined: Boolean(value("joined")),
    bootId: value("boot") ?? "",
    installed: installed?.[0] ? { version: installed[0] } : undefined,
    applied: applied ? (JSON.parse(applied) as Applied) : undefined,
    disruption: value("disruption") || undefined,
    files: value("files")?.split(" ")[0] ?? "",
    owesRestart: Boolean(value("restart")),
    patches: value("patches")?.match(/\S+/g) ?? [],
    owesRebootFor: owedInBoot === value("boot") ? owedFor : undefined,
    asksForReboot: Boolean(value("reboot-required")),
    service: (value("service") ?? "stopped") as NodeReport["service"],
    certificates: end ? ({ state, end: Number(end) } as NodeReport["certificates"]) : undefined,
    isApiReady: Boolean(value("api")),
    apiAddress: value("api-address") as NodeReport["apiAddress"],
    backsUp: Boolean(value("backup")),
    hasFirewall: Boolean(value("firewall")),
    credentials: value("client-cas")
      ? {
          clientCas: value("client-cas")!.match(/\S+/g) ?? [],
          serverToken: value("server-token") || undefined,
          hasSecretsKey: Boolean(value("secrets-key")),
          hasEarlierLogin: Boolean(value("earlier-login")),
          restartsFor: value("restarts-for") || undefined,
        }
      : undefined,
    encryptsSecrets: Boolean(value("encrypts")),
    ownNode: ownNode === undefined ? undefined : ownNode ? readNode(JSON.parse(ownNode) as ApiObject) : null,
  };
}

/** The names of the volumes that a node has found on itself. */
export function readLocalData(printed: string, node: string): string[] {
  const isLocal = ({ spec }: ApiObject): boolean =>
    Boolean(spec?.local ?? spec?.hostPath) || JSON.stringify(spec?.nodeAffinity ?? {}).includes(`"${node}"`);
  const inUse = valuesOf("volume", printed)
    .map((text) => JSON.parse(text) as ApiObject)
    .flatMap((volume) => (isLocal(volume) ? volume.metadata.name : []));
  // local-path names a folder after its volume, and then after the claim.
  const inFolders = valuesOf("folder", printed).map((folder) => folder.split("_")[0]!);
  return [...new Set([...inUse, ...inFolders])].toSorted();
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
    volumes: ofKind("PersistentVolume").map(readVolume),
    attachments: ofKind("VolumeAttachment").map(({ metadata: { name }, spec }) => {
      return { name, node: spec!.nodeName!, volume: spec!.source?.persistentVolumeName ?? "" };
    }),
    storageClasses: ofKind("StorageClass").map(readStorageClass),
    namespaces: ofKind("Namespace").map(({ metadata: { name, uid }, status }) => {
      return { name, uid, isTerminating: status?.phase === "Terminating" };
    }),
    claims: ofKind("PersistentVolumeClaim").map(readClaim),
    rotations: Object.fromEntries(
      Object.entries(
        ofKind("Namespace").find(({ metadata }) => metadata.name === "kube-system")?.metadata.annotations ?? {},
      )
        .filter(([key]) => key.startsWith(ROTATIONS))
        .map(([key, value]) => [key.replace(ROTATIONS, ""), value]),
    ),
    pods,
    addons: words("addons").flatMap((name) => INVENTORY.exec(name)?.[1] ?? []),
    releases: words("charts").map((chart) => readRelease(chart, words("revisions"), words("workloads"))),
    listedNamespaces: words("namespaces"),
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

function readVolume({ metadata, spec = {}, status }: ApiObject): Volume {
  const { claimRef } = spec;
  return {
    name: metadata.name,
    uid: metadata.uid,
    createdAt: metadata.creationTimestamp ?? "",
    isBound: status?.phase === "Bound",
    isReleased: status?.phase === "Released" && claimRef?.uid !== undefined,
    claim: claimRef && `${claimRef.namespace}/${claimRef.name}`,
    storageClass: spec.storageClassName,
    reclaimPolicy: spec.persistentVolumeReclaimPolicy,
    isHostPath: spec.hostPath !== undefined,
    terms: spec.nodeAffinity?.required?.nodeSelectorTerms,
    disk: readDisk(spec),
  };
}

function readStorageClass({
  metadata: { name, labels = {} },
  allowedTopologies = [],
  ...rest
}: ApiObject): StorageClass {
  return {
    name,
    provisioner: rest.provisioner!,
    reclaimPolicy: rest.reclaimPolicy!,
    isOurs: CLASS_LABEL in labels,
    confinedTo: CONFINED in labels ? (allowedTopologies[0]?.matchLabelExpressions[0]?.values ?? []) : undefined,
    hasTopologies: allowedTopologies.length > 0,
  };
}

/** Each word is a list with commas, as observe.sh prints it. */
function readRelease(chart: string, revisions: string[], workloads: string[]): Release {
  const [name = "", namespace = "", addon = "", deployed, ...recorded] = chart.split(",");
  const last = revisions
    .map((word) => word.split(","))
    .filter((fields) => fields[0] === namespace && fields[1] === name)
    .sort((one, other) => Number(other[2]) - Number(one[2]))[0];
  const stateOf = (workload: string): Release["workloads"][number]["state"] => {
    const [, wanted, available] = workloads.find((word) => word.startsWith(`${workload},`))?.split(",") ?? [];
    return wanted === undefined ? "gone" : Number(wanted) > 0 && !Number(available) ? "down" : "up";
  };
  return {
    name,
    namespace,
    addon: deployed ? addon : "",
    status: last?.[3],
    workloads: recorded.filter(Boolean).map((workload) => ({ name: workload, state: stateOf(workload) })),
  };
}

/** The plugin's handle reads region/zone/storage/name. */
function readDisk({ csi, capacity }: ApiObject["spec"] = {}): ProxmoxDisk | undefined {
  if (csi?.driver !== "csi.proxmox.sinextra.dev") return undefined;
  const [, host = "", datastore = "", ...name] = csi.volumeHandle.split("/");
  const isBackedUp = /^(1|true)$/.test(csi.volumeAttributes?.backup ?? "");
  return { datastore, name: name.join("/"), host, size: capacity?.storage ?? "", isBackedUp };
}

function readClaim({ metadata, status }: ApiObject): Claim {
  const { namespace, name, uid, labels = {}, annotations = {}, ownerReferences = [] } = metadata;
  const release = annotations["helm.sh/resource-policy"] !== "keep" && annotations["meta.helm.sh/release-name"];
  const owners = ownerReferences.map((it) => ({ kind: it.kind, name: it.name, group: it.apiVersion?.split("/")[0] }));
  return {
    namespace: namespace!,
    name,
    uid,
    isBound: status?.phase === "Bound" || status?.phase === "Lost",
    owners: [...owners, ...(release ? [{ kind: "HelmChart", name: release }] : [])],
    release: annotations["meta.helm.sh/release-name"] ?? labels["app.kubernetes.io/instance"] ?? labels.release,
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
