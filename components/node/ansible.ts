import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { yaml } from "../../cloudinit/yaml";
import type { ClusterContext } from "../cluster-context";
import type { Prerequisites } from "../pulumi/after";
import type { Login } from "../pulumi/remote-script";
import type { PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import { bashScript } from "../shell/script";

interface Target {
  planned: PlannedMachine;
  login: Login;
  identity: pulumi.Output<string>;
}

/** Groups: `servers`, and `workers` with a child `pool_<name>` for each pool. */
export function ansibleInventory({ settings }: ClusterContext, nodes: Target[]): pulumi.Output<string> {
  return pulumi.all(nodes.map(({ login }) => login.address)).apply((addresses) => {
    const group = (path: string): object => {
      const hosts = nodes.flatMap(({ planned }, index) =>
        planned.path === path ? [[planned.name, { ansible_host: addresses[index] }] as const] : [],
      );
      return { hosts: Object.fromEntries(hosts) };
    };
    const pools = Object.keys(settings.workers).map(
      (pool) => [`pool_${pool.replaceAll("-", "_")}`, group(`workers.${pool}`)] as const,
    );
    const children = { servers: group("controlPlane"), workers: { children: Object.fromEntries(pools) } };
    return yaml({ all: { vars: { ansible_user: settings.guest.user }, children } });
  });
}

interface PlaybookRun {
  context: ClusterContext;
  nodes: Target[];
  prerequisites: Prerequisites;
  /** Then an edit of the playbook does not run it again. */
  isOnce?: boolean;
}

/** A machine that a rebuild makes comes too late for the run on all nodes, and gets one of its own. */
export function prepareWithPlaybook(
  name: string,
  context: ClusterContext,
  node: Target & pulumi.Resource,
  made: Prerequisites,
): pulumi.Resource[] {
  if (context.settings.ansible?.when !== "beforeInstall") return [];
  return runPlaybook(name, { context, nodes: [node], prerequisites: made, isOnce: true }, node);
}

/** Runs `ansible.playbook`, if there is one. */
export function runPlaybook(
  name: string,
  { context, nodes, prerequisites, isOnce }: PlaybookRun,
  parent: pulumi.Resource,
): pulumi.Resource[] {
  const { ansible } = context.settings;
  if (!ansible) return [];
  const inventory = ansibleInventory(context, nodes);
  const knownHosts = pulumi.all(nodes.map(({ login }) => pulumi.interpolate`${login.address} ${login.hostKey}\n`));
  const stdin = pulumi
    .all([context.resolvedSettings, context.privateKeys[0]!, inventory, knownHosts])
    .apply(([{ bastion }, key, hosts, known]) => {
      const variables = {
        PLAYBOOK: ansible.playbook,
        INVENTORY: hosts,
        PRIVATE_KEY: String(key),
        BASTION_KEY: bastion?.privateKey ?? "",
        KNOWN_HOSTS: known.join("") + (bastion ? `bastion ${bastion.hostKey}\n` : ""),
        SSH_CONFIG: sshConfig(bastion),
      };
      return bashScript(["node/ansible"], variables, "run_playbook");
    });
  const playbookHash = createHash("sha256").update(readFileSync(ansible.playbook)).digest("hex");
  const command = new local.Command(
    `${name}-playbook`,
    {
      create: "bash -s",
      stdin,
      triggers: [...(isOnce ? [] : [playbookHash, inventory]), ...nodes.map(({ identity }) => identity)],
      logging: "stderr",
      addPreviousOutputInEnv: false,
    },
    {
      parent,
      dependsOn: prerequisites,
      // Any update would run the playbook again.
      ignoreChanges: ["stdin", "logging"],
      additionalSecretOutputs: ["stdout", "stderr"],
    },
  );
  return [command];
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
