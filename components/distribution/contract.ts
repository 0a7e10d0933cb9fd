import type { ChangeRule } from "../settings/change-rule";
import type { Rule } from "../settings/parse";
import type { PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import type { Variables } from "../shell/variables";

export const API_PORT = 6443;
export const SERVER_LABEL = "node-role.kubernetes.io/control-plane";

/** What lets a node in. Only servers are ever given the two secrets. */
export type Credentials = ServerCredentials | WorkerCredentials;

export interface ServerCredentials {
  role: "server";
  serverSecret: string;
  agentSecret: string;
  /** Known once the cluster has started. */
  nodeToken?: string;
  /** Node passwords are derived from it. It is the server token that the cluster began with. */
  passwordSeed?: string;
  /** With `rotate.kubeconfig`, as PEM. */
  clientCa?: { certificate: string; key: string };
}

export interface WorkerCredentials {
  role: "worker";
  endpoint: string;
  nodeToken: string;
}

/** What a cluster keeps for life, whatever the defaults become. */
export interface Birth {
  clusterId: string;
  /** With kubeadm. A k3s server tells for itself. */
  encryptsSecrets: boolean;
  /** In its bucket, unless the settings name one. */
  hasOwnFolder: boolean;
}

/** For paths and digests, which need not tell one cluster from another. */
export const ANY_BIRTH: Birth = { clusterId: "", encryptsSecrets: true, hasOwnFolder: true };

/** One node, or any clone of the template, with every value known. */
export interface Member {
  settings: Settings;
  machine: PlannedMachine;
  birth: Birth;
  credentials: Credentials;
  /** Stays the same for one name in one cluster. A clone has none. */
  password?: string;
  /** Asks for its files with the registries just as the settings have them. */
  hasBareRegistries?: boolean;
}

export interface NodeFile {
  path: string;
  mode: string;
  content: string;
}

/** What the steps of a node and of an add-on call, and every distribution defines. */
export const SHELL_FUNCTIONS = {
  /** On the node that the step is about. */
  node: [
    "service_names",
    "kube_as_node",
    "readyz_login",
    "check_server_token",
    "server_token_digest",
    "observe_credentials",
    "download_release",
    "install_release",
    "start_cluster",
    "stop_server",
    "load_etcd",
    "start_without_kubelet",
    "start_kubelet",
    "shrink_etcd_to_this_server",
    "put_etcd_aside",
    "print_node_token",
    "join_as_server",
    "join_as_worker",
    "restart_node",
    "certificate_files",
    "renew_certificates",
    "encrypts_secrets",
  ],
  /** On a server, as the cluster's administrator. */
  admin: [
    "kube",
    "take_snapshot",
    "list_snapshots",
    "snapshot_folder",
    "etcd_members",
    "remove_etcd_member",
    "export_cluster",
  ],
};

/** The part of a node's set-up that differs among Kubernetes distributions. It makes text, nothing else. */
export interface Distribution {
  /** The libraries that define `SHELL_FUNCTIONS`. `server` holds those of `node` that a worker can do without,
   * and `rotation` the steps of `rotate.kubeconfig` and `rotate.serverToken`. */
  scripts: { node: string; admin: string; server?: string; rotation?: string };
  rules: Rule;
  /** What it labels a server with. */
  serverLabels: Record<string, string>;
  /** The objects that give it k3s's Helm controller, as YAML. Empty if it has that already. */
  helmController(settings: Settings): string;
  /** Its settings that cannot change on a live cluster. */
  changeRules(settings: Settings): ChangeRule[];
  /** The version as a kubelet reports it. */
  release(settings: Settings): string;
  /** What the node script needs in order to download the release. */
  downloadVariables(settings: Settings): Variables;
  /** What else it needs, to start or join. */
  memberVariables(member: Member): Variables;
  /** A change to any of these restarts the node. */
  files(member: Member): NodeFile[];
  /** These take effect at the node's next restart, and never cause one. A mend for live nodes goes here. */
  dropIns(node: Pick<Member, "settings" | "machine" | "birth">): NodeFile[];
  /** In words: what those fix, for these settings, on a node that was set up without them. */
  pendingFixes(settings: Settings, machine: PlannedMachine): string[];
  /** The token that the first server printed, for another agent secret. */
  withAgentSecret(nodeToken: string, agentSecret: string): string;
  serverToken(nodeToken: string, serverSecret: string): string;
}
