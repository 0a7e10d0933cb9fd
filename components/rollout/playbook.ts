// The script that runs `ansible.playbook`, beside Pulumi.
import { execFile } from "node:child_process";
import { yaml } from "../../cloudinit/yaml";
import type { Contact } from "../hypervisor/vm-notes";
import type { Settings } from "../settings/schema";
import { bashScript } from "../shell/script";
import type { SshSettings } from "../shell/ssh";
import type { RolloutInputs } from "./inputs";

export interface InventoryHost extends Contact {
  name: string;
  /** The path of its settings. */
  group: string;
}

/** Groups: `servers`, and `workers` with a child `pool_<name>` for each pool. */
export function inventoryOf(hosts: Omit<InventoryHost, "hostKey">[], pools: string[], user: string): string {
  const groupAt = (path: string): object => {
    const own = hosts.filter(({ group }) => group === path);
    return { hosts: Object.fromEntries(own.map(({ name, address }) => [name, { ansible_host: address }])) };
  };
  const ofPools = pools.map((pool) => [`pool_${pool.replaceAll("-", "_")}`, groupAt(`workers.${pool}`)] as const);
  const children = { servers: groupAt("controlPlane"), workers: { children: Object.fromEntries(ofPools) } };
  return yaml({ all: { vars: { ansible_user: user }, children } });
}

export function playbookScript(
  { file, pools }: NonNullable<RolloutInputs["playbook"]>,
  hosts: InventoryHost[],
  { user, privateKeys, bastion }: SshSettings,
): string {
  const known = [...hosts, ...(bastion ? [{ ...bastion, address: "bastion" }] : [])];
  const variables = {
    PLAYBOOK: file,
    INVENTORY: inventoryOf(hosts, pools, user),
    PRIVATE_KEY: String(privateKeys[0]),
    BASTION_KEY: bastion?.privateKey ?? "",
    KNOWN_HOSTS: known.map(({ address, hostKey }) => `${address} ${hostKey}\n`).join(""),
    SSH_CONFIG: sshConfig(bastion),
  };
  return bashScript(["rollout/ansible"], variables, "run_playbook");
}

export function runPlaybookOn(host: InventoryHost, { playbook, ssh }: RolloutInputs): Promise<void> {
  return new Promise((resolve, reject) => {
    const shell = execFile("bash", ["-s"], { maxBuffer: 2 ** 28 }, (error, printed) => {
      const tail = printed
        .trim()
        .split("\n")
        .slice(-10)
        .map((line) => line.slice(0, 400));
      return error
        ? reject(new Error([`${host.name}: failed while running ansible.playbook`, ...tail].join("\n  ")))
        : resolve();
    });
    shell.stdin!.end(playbookScript(playbook!, [host], ssh));
  });
}

/** The script puts its private folder in place of @FOLDER@. */
function sshConfig(bastion: Settings["bastion"]): string {
  const jump = bastion && [
    "Host bastion",
    `HostName ${bastion.host}`,
    `Port ${bastion.port}`,
    `User ${JSON.stringify(bastion.user)}`,
    "HostKeyAlias bastion",
    ...(bastion.privateKey ? ['IdentityFile "@FOLDER@/bastion-key"'] : []),
  ];
  const toNodes = [
    "Host * !bastion",
    'IdentityFile "@FOLDER@/key"',
    "IdentitiesOnly yes",
    ...(jump ? ["ProxyJump bastion"] : []),
  ];
  const toAll = ["Host *", 'UserKnownHostsFile "@FOLDER@/known_hosts"', "StrictHostKeyChecking yes"];
  return [...(jump ?? []), ...toNodes, ...toAll, ""].join("\n");
}
