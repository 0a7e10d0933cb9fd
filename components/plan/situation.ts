// All that a plan is made from. It is plain data, and holds no secret.
import type { ObservedHost, ObservedMachine, Shape } from "../hypervisor/control";
import type { Build } from "../hypervisor/vm-notes";
import type { Work } from "./work";

export interface Situation {
  wanted: WantedCluster;
  /** The nodes as of the last rollout that ran to its end. */
  members: Member[];
  seen: Observation;
  progress: Progress;
}

export interface WantedCluster {
  /** The servers, then each pool. */
  nodes: WantedNode[];
  /** As a kubelet reports it, and as the settings spell it. */
  version: string;
  versionSetting: string;
  /** False with `kubernetes.join`. */
  hasServers: boolean;
  hasApiAddress: boolean;
  /** True in the preview of a run that starts or restores the cluster. */
  isStarting: boolean;
  /** Whether a saved server token stands for a recovery, in which one server may be all that is left. */
  mayRecover: boolean;
  protect: boolean;
  discardVolumesOn: string[];
  discardObjects: string[];
  addons: string[];
  services: WantedServices;
  /** The objects of `manifests`, as the cluster's inventory lists them. */
  references: string[];
  /** Its files that hold no objects, and those of them that did at the last run, or may have. */
  emptyManifests: string[];
  emptiedManifests: string[];
  /** `maintenance.patch`, and the digest by which a node knows it. */
  patch?: { text: string; digest: string };
  awayHosts: string[];
  region: string;
  /** The keys of the labels that the settings give a clone. */
  cloneLabels: string[];
  /** What the names of the autoscaler's nodes open with, also after it has left the settings. */
  nodePrefix: string;
  /** With the autoscaler, which replaces its nodes when this changes. */
  templateName?: string;
  sshKey: number;
  credentials?: WantedCredentials;
}

/** Of a k3s cluster of our own. The first two are absent until their counters under `rotate` are raised. */
export interface WantedCredentials {
  serverToken?: { generation: number; digest: string };
  clientCa?: { generation: number; digest: string };
  /** `secrets-encryption: true` is in the settings. */
  encryptsSecrets: boolean;
}

export interface WantedServices {
  charts: { name: string; namespace: string; bootstrap: boolean }[];
  /** The names of those, and of our own add-ons' releases. */
  releases: string[];
  /** The ranges of `loadBalancer`. */
  addresses: string[];
  datastores: string[];
  backsUpVolumes?: boolean;
  reclaimPolicy?: "Retain" | "Delete";
}

export interface Member {
  key: string;
  name: string;
  role: "server" | "worker";
  identity: string;
  host: string;
  /** `rotate.sshKey` as of the last rollout that reached it. */
  sshKey?: number;
}

/** Digests, by the name of the setting. */
export type Digests = Record<string, string>;

/** What a node has taken. It keeps this on its own disk, and writes it when the work is done. */
export interface Applied {
  inPlace: Digests;
  details: Digests;
  restart: Digests;
  /** Empty while a reboot is under way. */
  hardware: string;
  /** Then also: the boot that is to end, and the boot disk's GiB at its start. */
  beforeReboot?: { bootId: string; disk: number };
}

export interface WantedNode extends Member {
  /** The path of its settings, such as `workers.general`. */
  group: string;
  maxUnavailable: number;
  /** The hosts that it may run on. */
  hosts: string[];
  /** Set when `maintenance.rebuild` asks for this. Then `host` is where the rebuild takes it. */
  nextBuild?: Build;
  /** What the ledger has it made from, and what a rebuild would use. */
  image: { made: string; wanted: string };
  labels: Record<string, string>;
  taints: string[];
  shape: Shape;
  applied: Applied;
  /** The names in `applied.inPlace` whose commands reboot the machine. */
  rebootsFor: string[];
  /** Stands for the files that its service reads as it starts. */
  files: string;
}

export interface Observation {
  /** By key. */
  machines: Record<string, ObservedMachine>;
  /** By name: what each node says of itself, or why it does not answer. */
  reports: Record<string, NodeReport | string>;
  /** With `kubernetes.join`, by name: the volumes that a node which is to go has found on itself, if it answered. */
  localData: Record<string, string[]>;
  /** Absent when no server answers. */
  cluster?: ClusterView;
  /** Empty where there is only one. */
  hosts: ObservedHost[];
}

export interface NodeReport {
  hasJoined: boolean;
  bootId: string;
  /** Absent until a release has been installed. */
  installed?: { version: string };
  applied?: Applied;
  /** In place of `applied`, for a node that keeps no such record: its edits in words. */
  unrecorded?: { inPlace: string[]; restart: string[]; isHardwareEdited: boolean; pendingFixes: string[] };
  /** What compat/ works that out from. */
  disruption?: string;
  files: string;
  /** A file or a program has changed, and the restart has not yet succeeded. */
  owesRestart: boolean;
  /** The digests of all patches that it has taken. */
  patches: string[];
  /** The digest of the patch after which it asked for a reboot, until it has had one. */
  owesRebootFor?: string;
  /** Its packages do, for whatever reason. */
  asksForReboot: boolean;
  /** One that fails again and again counts as stopped. */
  service: "active" | "starting" | "stopped";
  /** By the node's own clock. `end` is that of the first to expire, in seconds since 1970. */
  certificates?: { state: "valid" | "due" | "expired"; end: number };
  /** On a server. */
  isApiReady: boolean;
  /** On a server that keepalived has been set up on. */
  apiAddress?: "held" | "standby" | "stopped";
  /** On a server that has the files of `backup`. */
  backsUp?: boolean;
  hasFirewall?: boolean;
  /** With k3s. */
  credentials?: {
    /** A digest of each CA in the bundle that it has started with. The first signs. */
    clientCas: string[];
    /** The rest is on a server. This is a digest too. */
    serverToken?: string;
    hasSecretsKey: boolean;
    /** It has kept an admin's login from before a new client CA, which has yet to be tried. */
    hasEarlierLogin: boolean;
    /** The rotation for which it owes a restart. */
    restartsFor?: string;
  };
  /** On a k3s server that we have told to. */
  encryptsSecrets: boolean;
  /** With `kubernetes.join`: its own Node, or `null` if there is none. Absent when the API does not answer. */
  ownNode?: KubeNode | null;
}

export interface ClusterView {
  /** The server that was asked. */
  adminServer: string;
  nodes: KubeNode[];
  etcdMembers: string[];
  volumes: Volume[];
  claims: Claim[];
  /** The VolumeAttachments. */
  attachments: { name: string; node: string; volume: string }[];
  storageClasses: StorageClass[];
  namespaces: { name: string; uid?: string; isTerminating: boolean }[];
  /** What distribution/k3s/rotation.sh has noted on the namespace kube-system. */
  rotations?: Partial<Record<"server-token" | "client-ca" | "secrets-key", string>>;
  /** How many pods a drain would move, by node. Asked only when a node is to go. */
  pods: Record<string, number>;
  /** The add-ons that have objects in the cluster, the oldest first. */
  addons: string[];
  /** One for each HelmChart in kube-system. */
  releases: Release[];
  /** By address of `loadBalancer`: the Service that has it, as `namespace/name`. */
  addresses: Record<string, string>;
  /** The Namespaces that `manifests` has made. */
  listedNamespaces: string[];
  /** The objects that `manifests` has made and no longer lists. */
  dropped: DroppedObject[];
}

export interface KubeNode {
  name: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  /** As `key=value:Effect`. */
  taints: string[];
  isReady: boolean;
  isCordoned: boolean;
  /** Its kubelet has not noticed that etcd was restored. */
  hasMissedRestore: boolean;
  version: string;
  bootId: string;
}

export interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface Volume {
  name: string;
  uid: string;
  createdAt: string;
  isBound: boolean;
  /** Its claim has been deleted, and no new one can bind to it. */
  isReleased: boolean;
  /** The one that it is or was bound to, as `namespace/name`. */
  claim?: string;
  storageClass?: string;
  reclaimPolicy?: string;
  isHostPath: boolean;
  /** Absent when any node can reach it. */
  terms?: { matchExpressions?: Requirement[]; matchFields?: Requirement[] }[];
  /** Set when the Proxmox CSI plugin has made it. Then it outlives every node. */
  disk?: ProxmoxDisk;
}

export interface ProxmoxDisk {
  datastore: string;
  name: string;
  /** Empty on shared storage. */
  host: string;
  size: string;
  isBackedUp: boolean;
}

export interface StorageClass {
  name: string;
  provisioner: string;
  reclaimPolicy: string;
  /** One of `volumes.datastores`. */
  isOurs: boolean;
  /** The nodes that we have confined it to, if we have. */
  confinedTo?: string[];
  hasTopologies: boolean;
}

export interface Release {
  name: string;
  namespace: string;
  /** The add-on that has seen it through. Empty for any other, and while an edit is under way. */
  addon: string;
  /** Of its last revision. Absent when Helm has no record of it. */
  status?: string;
  /** Those that it had when it was deployed, as `Kind/namespace/name`. */
  workloads: { name: string; state: "up" | "down" | "gone" }[];
}

export interface Claim {
  namespace: string;
  name: string;
  uid: string;
  isBound: boolean;
  /** The objects whose deletion takes the claim along. */
  owners: { kind: string; name: string; group?: string }[];
  /** The Helm release that its annotation or its labels name. */
  release?: string;
}

export interface DroppedObject {
  kind: string;
  name: string;
  namespace?: string;
}

/** What this run has done so far, so that it tries nothing twice. */
export interface Progress {
  tried: { name: string; work: Work }[];
  /** Why a node is given up, by name. */
  failures: Record<string, string>;
  /** By name. A machine may outlast its retirement until the end of the run. */
  retired: string[];
}

export const NO_PROGRESS: Readonly<Progress> = { tried: [], failures: {}, retired: [] };

export function hasTried({ progress }: Situation, name: string, work: Work): boolean {
  return progress.tried.some((it) => it.name === name && it.work === work);
}
