import * as pulumi from "@pulumi/pulumi";
import { chartFileRules } from "../addons/charts";
import { manifestRules } from "../addons/manifest-files";
import { YamlReader } from "../addons/yaml-reader";
import { distributionOf } from "../distribution";
import { kubeletRules } from "../distribution/rules";
import { hypervisorRules } from "../hypervisor/rules";
import { report, stopOnErrors } from "../pulumi/report";
import type { ClusterArgs } from "../settings/args";
import { type Parsed, parseSettings, type Rule } from "../settings/parse";
import { commonRules } from "../settings/rules";
import { localRules } from "../settings/rules/local";
import type { Settings } from "../settings/schema";

/** Pulumi hands over the config in one environment variable. Past Linux's limit for that, no program starts. */
const NEARLY_FULL_KIB = 96;
const NEARLY_FULL =
  "This stack's config is near the limit of 128 KiB, past which Pulumi fails with E2BIG. " +
  "Name files instead: guest.files[].source, a chart's valuesFile, or a path under manifests.";

export interface ReadSettings {
  /** Known at once, and enough to decide which resources there are. Never take a secret from it. */
  settings: Settings;
  /** The same, once every secret is known. */
  resolvedSettings: pulumi.Output<Settings>;
}

/** The stack's own config, with any unknown key left in so that it is reported. */
export function stackConfig(): ClusterArgs {
  const prefix = `${pulumi.getProject()}:`;
  const config = pulumi.runtime.allConfig();
  if (Buffer.byteLength(JSON.stringify(config)) > NEARLY_FULL_KIB * 1024) void pulumi.log.warn(NEARLY_FULL);
  const entries = Object.entries(config)
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, text]) => [key.slice(prefix.length), configValue(text)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== "")) as ClusterArgs;
}

/** Pulumi hands over a map or a list as JSON, and text as it is, even text that opens with a bracket. */
function configValue(text: string): unknown {
  try {
    return /^[[{]/.test(text) ? JSON.parse(withLongNumbersQuoted(text)) : text;
  } catch {
    return text;
  }
}

/** Pulumi hands over every digit of an id, and a JavaScript number holds only 15. */
function withLongNumbersQuoted(json: string): string {
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token,
  );
}

export function readSettings(args: ClusterArgs, owner: pulumi.Resource): ReadSettings {
  const { settings, problems } = checkSettings(args, pulumi.getStack());
  report(problems, "These settings need mending:", owner);
  const resolvedSettings = pulumi.secret<object>(args).apply((known) => {
    const parsed = checkSettings(known, pulumi.getStack());
    stopOnErrors(parsed.problems, "These secrets need mending:");
    return parsed.settings;
  });
  return { settings, resolvedSettings };
}

/** Every check that needs no hypervisor. */
export function checkSettings(args: ClusterArgs, stackName: string): Parsed {
  const { proxmox } = args;
  const fromEnvironment =
    typeof proxmox === "object" && proxmox && !proxmox.apiToken && process.env.PROXMOX_VE_API_TOKEN;
  const complete = fromEnvironment ? { ...args, proxmox: { ...proxmox, apiToken: fromEnvironment } } : args;
  const distributionRules: Rule = (settings) => distributionOf(settings).rules(settings);
  const fileRules: Rule = (settings) => {
    const reader = new YamlReader();
    return [...manifestRules(settings, reader), ...chartFileRules(settings, reader)];
  };
  const rules = [...commonRules, hypervisorRules, distributionRules, kubeletRules, localRules, fileRules];
  return parseSettings(complete, stackName, rules);
}
