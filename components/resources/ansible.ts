import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import type { Contact } from "../hypervisor/vm-notes";
import type { Prerequisites } from "../pulumi/after";
import type { Inputs } from "../pulumi/dynamic-resource";
import { inventoryOf, playbookScript } from "../rollout/playbook";
import type { PlannedMachine } from "../settings/plan";
import type { ClusterContext } from "./cluster-context";
import { sshSettingsOf } from "./node-access";

export interface Target {
  planned: PlannedMachine;
  contact: Inputs<Contact>;
  /** A new one runs the playbook again. */
  trigger: pulumi.Output<string>;
}

export function ansibleInventory({ settings }: ClusterContext, nodes: Target[]): pulumi.Output<string> {
  const hosts = nodes.map(({ planned: { name, path }, contact: { address } }) => ({ name, group: path, address }));
  return pulumi.output(hosts).apply((known) => inventoryOf(known, Object.keys(settings.workers), settings.guest.user));
}

/** Runs `ansible.playbook` on all nodes, if there is one. */
export function runPlaybook(
  name: string,
  { context, nodes, prerequisites }: { context: ClusterContext; nodes: Target[]; prerequisites: Prerequisites },
  parent: pulumi.Resource,
): pulumi.Resource[] {
  const { ansible, workers } = context.settings;
  if (!ansible) return [];
  const hosts = nodes.map(({ planned, contact }) => ({ name: planned.name, group: planned.path, ...contact }));
  const stdin = pulumi
    .output({ hosts, ssh: sshSettingsOf(context) })
    .apply((known) => playbookScript({ file: ansible.playbook, pools: Object.keys(workers) }, known.hosts, known.ssh));
  const playbookHash = createHash("sha256").update(readFileSync(ansible.playbook)).digest("hex");
  const command = new local.Command(
    `${name}-playbook`,
    {
      create: "bash -s",
      stdin,
      triggers: [playbookHash, ansibleInventory(context, nodes), ...nodes.map(({ trigger }) => trigger)],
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
