import type { Distribution } from "../distribution/contract";
import type { HypervisorAccess } from "../hypervisor/access";
import type { MachineClaim, System } from "../hypervisor/control";
import type { Contact } from "../hypervisor/vm-notes";
import type { Member, WantedCluster } from "../plan/situation";
import type { Settings } from "../settings/schema";
import type { SshSettings } from "../shell/ssh";

/** How one node is reached, and what its scripts are told. */
export interface NodeLogin extends Contact {
  /** The path of its settings, and a key of `variables`. */
  group: string;
  /** Those that differ from the rest of its group's. */
  variables: string;
}

/** What a step needs in order to reach the hypervisor and the nodes. */
export interface NodeAccess {
  clusterId: string;
  access: HypervisorAccess;
  claims: MachineClaim[];
  ssh: SshSettings;
  timeouts: Settings["timeouts"];
  /** The distribution's shell libraries, by their paths. */
  scripts: Distribution["scripts"];
  /** By group, as lines of bash. They hold secrets, and only those that its nodes may know. */
  variables: Record<string, string>;
  /** By the node's name. */
  logins: Record<string, NodeLogin>;
}

export function variablesOf({ logins, variables }: NodeAccess, name: string): string {
  const login = logins[name];
  return login ? `${variables[login.group]}${login.variables}` : "";
}

export interface RolloutInputs extends NodeAccess {
  wanted: WantedCluster;
  /** By role: the files that a service reads as it starts. */
  filePaths: Record<string, string[]>;
  /** Secret. The scripts that deploy the charts with `bootstrap`, in their order. */
  bootstrapCharts: string[];
  /** Secret. By key, for the machines that are to be rebuilt. */
  systems: Record<string, System & { isOnDhcp: boolean }>;
  /** One that runs before the install, and so in the middle of a rebuild. */
  playbook?: { file: string; pools: string[] };
  /** Filled in by `check`, from the last rollout that ran to its end. */
  earlierMembers: Member[];
}
