// All that a recovery is planned from, and the order that comes of it. It is plain data, and holds no secret.
import type { Backup } from "../backup/catalog";
import type { ObservedMachine } from "../hypervisor/control";
import type { Requests } from "../settings/recovery";

export type Setting = keyof Requests;

export interface WantedRecovery {
  requests: Requests;
  /** From `restoreFrom: none@<id>`. */
  declined?: string;
  /** `copyFrom.at`. */
  copyAt?: string;
  /** As in `Allowances`. */
  doneRestore: string;
  /** As a kubelet reports it. */
  version: string;
  servers: { key: string; name: string }[];
  /** The names of all fixed nodes. */
  nodes: string[];
  /** The static addresses and ranges that the cluster takes. */
  addresses: string[];
  volumeOwner?: number;
}

/** What the stack remembers. The server that was restored has the same, and the cluster has `done`. */
export interface Memory {
  /** Counts the recoveries. */
  mark: number;
  /** A digest of each request that has been carried out. */
  done: string[];
}

export interface ServerReport {
  hasJoined: boolean;
  isApiReady: boolean;
  /** A recovery has stopped its service. */
  isHalted: boolean;
  /** Whose recovery has begun to replace its data, and has not ended. */
  unfinished?: Setting;
  /** Of the API, as PEM. */
  ca: string;
  /** The names of those on its disk. */
  snapshots: string[];
  memory: Memory;
}

export interface SeenServer {
  name: string;
  /** False for one that has left the settings. */
  isWanted: boolean;
  /** Absent when it is gone. */
  machine?: ObservedMachine;
  /** Absent when it does not answer. */
  report?: ServerReport;
}

/** A backup's cluster.json, without the server token. */
export interface BackedUpCluster {
  volumeOwner: number;
  /** Of its servers. */
  addresses: string[];
  /** Of its nodes, its API and its Services. */
  taken?: string[];
  ca: string;
  /** As in `Memory`. */
  done?: string[];
}

/** What the plan may ask. Each is asked only when it matters, so that a bucket which is down stops no other run. */
export interface Sources {
  /** Undefined without that setting. The newest last. */
  backups(setting: "backup" | "copyFrom"): Promise<Backup[] | undefined>;
  clusterIn(setting: "backup" | "copyFrom", backup: Backup): Promise<BackedUpCluster>;
  /** The names in `controlPlane.backup.s3`, the newest first. Undefined without that setting. */
  snapshotsInBucket?(): Promise<string[]>;
  /** The address at which a server of that cluster answers, if one does. */
  answerOf(cluster: BackedUpCluster): Promise<string | undefined>;
  /** The VMs of other stacks that have disks of this owner. */
  strangersHolding(volumeOwner: number): Promise<string[]>;
}

/** Where etcd's data comes from. */
export type Origin =
  | { kind: "backup"; record: Backup["record"] }
  | { kind: "file"; path: string }
  | { kind: "server"; name: string }
  | { kind: "bucket"; name: string }
  | { kind: "survivor" };

/** Where the data of the claims comes from. */
export interface Volumes {
  setting: "backup" | "copyFrom";
  /** As backup/restore.sh takes them. */
  restores: string[];
}

export type Order =
  | { work: "restore"; setting: Setting; server: string; origin: Origin; volumes?: Volumes }
  | { work: "copy"; volumes: Volumes }
  /** The server has been restored by a run that this state has not seen to its end. */
  | { work: "takeOver"; server: string };
