import { type ChangeRule, fixed, ruled } from "../../settings/change-rule";
import { S3_SECRET } from "../../settings/kubernetes";
import { didYouMean } from "../../settings/parse";
import type { Problem } from "../../settings/problems";
import type { Settings } from "../../settings/schema";
import { changesKeysSafely, SAFE_ENCRYPTION_IN_WORDS } from "../../settings/versions";
import { hasBootstrapChart, optionSections } from "../rules";
import flags from "./flags.json";

/** Keys that kubestead writes or relies on, and the setting to use instead. */
const TAKEN: [keys: RegExp, instead?: string][] = [
  [/^cluster-cidr$/, "kubernetes.podCidr"],
  [/^service-cidr$/, "kubernetes.serviceCidr"],
  [/^node-name$/, "the machines' name"],
  [/^node-ip$/, "the machines' address"],
  [/^node-label$/, "the machines' labels"],
  [/^node-taint$/, "the machines' taints"],
  [/^private-registry$/, "kubernetes.registries"],
  [/^cluster-reset/, "controlPlane.restore"],
  [
    /^etcd-snapshot-(schedule-cron|retention)$|^etcd-s3(-(endpoint|bucket|region|folder|(access|secret)-key))?$/,
    "controlPlane.backup",
  ],
  [/^(agent-)?token(-file)?$|^(server|cluster-init|config|data-dir|with-node-id|rootless|write-kubeconfig)$/],
  [/^datastore-|^(https-listen|apiserver|supervisor)-port$|^disable-(agent|apiserver|etcd)$/],
];

/** Changing these under running pods, or on one server of several, breaks the cluster. */
const SET_AT_CREATION = [
  "cluster-dns",
  "cluster-domain",
  "flannel-backend",
  "secrets-encryption",
  "secrets-encryption-provider",
];

/** With any of these, k3s leaves out a part that nodes or pods need. */
const LEAVES_OUT: [option: string, part: string][] = [
  ["flannel-backend=none", "pod network"],
  ["disable-kube-proxy=true", "way to reach a Service"],
  ["disable-scheduler=true", "scheduler"],
  ["disable-controller-manager=true", "controller manager"],
];

export function* k3sRules(settings: Settings): Iterable<Problem> {
  // A server ignores an unknown key and an agent stops on it, so both are caught here.
  for (const [section, options] of optionSections(settings)) {
    for (const key of Object.keys(options)) {
      const fix = keyFault(key, section.endsWith("serverConfig") ? flags.server : flags.agent);
      if (fix) yield { path: `${section}.${key}`, fix };
    }
  }
  if (settings.controlPlane) yield* [...readinessRules(settings), ...s3SecretRules(settings)];
}

function* readinessRules(settings: Settings): Iterable<Problem> {
  if (hasBootstrapChart(settings)) return;
  for (const [key, value] of Object.entries(settings.kubernetes.serverConfig)) {
    const part = LEAVES_OUT.find(([option]) => option === `${key}=${String(value)}`)?.[1];
    const fix = `with ${key} so, the cluster has no ${part}, and \`up\` may wait in vain; bring one under charts, with bootstrap: true`;
    if (part) yield { path: `kubernetes.serverConfig.${key}`, warning: true, fix };
  }
}

function* s3SecretRules({ kubernetes: { serverConfig }, controlPlane }: Settings): Iterable<Problem> {
  if (!(S3_SECRET in serverConfig)) return;
  const key = Object.keys(serverConfig).find((it) => it.startsWith("etcd-s3-") && it !== S3_SECRET);
  const other = controlPlane!.backup.s3 ? "controlPlane.backup.s3" : key;
  const fix = `k3s passes over the Secret while ${other} is set; move that into the Secret`;
  if (other) yield { path: `kubernetes.serverConfig.${S3_SECRET}`, warning: true, fix };
}

function keyFault(key: string, known: string[]): string | undefined {
  const taken = TAKEN.find(([keys]) => keys.test(key));
  if (taken) return taken[1] ? `set ${taken[1]} instead` : "kubestead decides this itself; remove it";
  if (known.includes(key)) return undefined;
  if (flags.server.includes(key)) return "only servers take it; move it to kubernetes.serverConfig";
  const meant = didYouMean(key, known);
  return `k3s has no such option; ${meant ? `did you mean ${meant}?` : "use a flag's long name, without the dashes"}`;
}

export function k3sChangeRules({ kubernetes, controlPlane }: Settings): ChangeRule[] {
  if (!controlPlane) return [];
  return SET_AT_CREATION.map((key) => {
    const [path, value] = [`kubernetes.serverConfig.${key}`, String(kubernetes.serverConfig[key] ?? "unset")];
    if (key !== "secrets-encryption" || value !== "true") return fixed(path, value);
    const fix = `turning it on is safe only with ${SAFE_ENCRYPTION_IN_WORDS}; upgrade first`;
    return ruled(path, value, changesKeysSafely(kubernetes.version!) ? "free" : "fixed", fix);
  });
}
