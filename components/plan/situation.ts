// All that a plan is made from. It is plain data, and holds no secret.
import type { ObservedMachine, Shape } from "../hypervisor/control";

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
  certificatePeriod: number;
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
  /** The objects of `manifests`, as the cluster's inventory lists them. */
  references: string[];
}

export interface Member {
  key: string;
  name: string;
  role: "server" | "worker";
  identity: string;
  host: string;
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
  labels: Record<string, string>;
  taints: string[];
  shape: Shape;
  applied: Applied;
  /** Stands for the files that its service reads as it starts. */
  files: string;
  /** The same two as earlier state formats knew them, for a node that has no `applied` yet. */
  former: { disruption: string; files: string };
}

export interface Observation {
  /** By key. */
  machines: Record<string, ObservedMachine>;
  /** By name: what each node says of itself, or why it does not answer. */
  reports: Record<string, NodeReport | string>;
  /** Absent when no server answers. */
  cluster?: ClusterView;
}

export interface NodeReport {
  hasJoined: boolean;
  bootId: string;
  /** Absent until a release has been installed. */
  installed?: { version: string; certificatePeriod: number };
  applied?: Applied;
  /** Only from state format 2. */
  disruption?: string;
  files: string;
  /** A file or a program has changed, and the restart has not yet succeeded. */
  owesRestart: boolean;
  /** One that fails again and again counts as stopped. */
  service: "active" | "starting" | "stopped";
  /** On a server. */
  isApiReady: boolean;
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
  /** How many pods a drain would move, by node. Asked only when a node is to go. */
  pods: Record<string, number>;
  /** The add-ons that have objects in the cluster. */
  addons: string[];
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
  isBound: boolean;
  /** Absent when any node can reach it. */
  terms?: { matchExpressions?: Requirement[]; matchFields?: Requirement[] }[];
}

export interface Claim {
  namespace: string;
  name: string;
  isBound: boolean;
  /** `Kind/name` of each object whose deletion takes the claim along. */
  owners: string[];
}

export interface DroppedObject {
  kind: string;
  name: string;
  namespace?: string;
}

/** What this run has done so far, so that it tries nothing twice. */
export interface Progress {
  /** As `<node> <remedy>`. */
  tried: string[];
  /** Why a node is given up, by name. */
  failures: Record<string, string>;
  /** By name. A machine of an earlier state format outlasts its retirement until the end of the run. */
  retired: string[];
}

export const NO_PROGRESS: Readonly<Progress> = { tried: [], failures: {}, retired: [] };
