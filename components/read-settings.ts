import { existsSync } from "node:fs";
import * as pulumi from "@pulumi/pulumi";
import { distributionOf } from "./distribution";
import { hypervisorRules } from "./hypervisor/rules";
import { report, stopOnErrors } from "./report";
import { type Parsed, parseSettings, type Rule } from "./settings/parse";
import type { Problem } from "./settings/problems";
import { commonRules } from "./settings/rules";
import type { ClusterArgs, Settings } from "./settings/schema";

export interface ReadSettings {
  /** Known at once, and enough to decide which resources there are. Never take a secret from it. */
  settings: Settings;
  /** The same, once every secret is known. */
  secrets: pulumi.Output<Settings>;
}

/** The stack's own config, with any unknown key left in so that it is reported. */
export function stackConfig(): ClusterArgs {
  const prefix = `${pulumi.getProject()}:`;
  const entries = Object.entries(pulumi.runtime.allConfig())
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, text]) => [key.slice(prefix.length), /^[[{]/.test(text) ? (JSON.parse(text) as unknown) : text]);
  return Object.fromEntries(entries.filter(([, value]) => value !== "")) as ClusterArgs;
}

export function readSettings(args: ClusterArgs, owner: pulumi.Resource): ReadSettings {
  const { settings, problems } = checkSettings(args, pulumi.getStack());
  report(problems, "These settings need mending:", owner);
  const secrets = pulumi.secret(args as object).apply((known) => {
    const parsed = checkSettings(known, pulumi.getStack());
    stopOnErrors(parsed.problems, "These secrets need mending:");
    return parsed.settings;
  }) as pulumi.Output<Settings>;
  return { settings, secrets };
}

/** Every check that needs no hypervisor. */
export function checkSettings(args: ClusterArgs, stackName: string): Parsed {
  const { proxmox } = args;
  const fromEnvironment =
    typeof proxmox === "object" && proxmox && !proxmox.apiToken && process.env.PROXMOX_VE_API_TOKEN;
  const complete = fromEnvironment ? { ...args, proxmox: { ...proxmox, apiToken: fromEnvironment } } : args;
  const distributionRules: Rule = (settings) => distributionOf(settings).rules(settings);
  return parseSettings(complete, stackName, [...commonRules, hypervisorRules, distributionRules, localFileRules]);
}

function* localFileRules({ image, ansible, controlPlane }: Settings): Iterable<Problem> {
  const snapshot = controlPlane?.restore?.includes("/") ? controlPlane.restore : undefined;
  const files = { "image.file": image.file, "ansible.playbook": ansible?.playbook, "controlPlane.restore": snapshot };
  for (const [path, value] of Object.entries(files)) {
    if (value && !existsSync(value))
      yield { path, value, fix: "no such file; give a full path, or one from the project's folder" };
  }
}
