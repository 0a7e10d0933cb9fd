import { type ChangeRule, fixed } from "../../settings/change-rule";
import { didYouMean } from "../../settings/parse";
import type { Problem } from "../../settings/problems";
import type { Settings } from "../../settings/schema";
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

/** A server ignores an unknown key and an agent stops on it, so both are caught here. */
export function* k3sRules({ kubernetes }: Settings): Iterable<Problem> {
  for (const [section, known] of [
    ["serverConfig", flags.server],
    ["agentConfig", flags.agent],
  ] as const) {
    for (const key of Object.keys(kubernetes[section])) {
      const fix = keyFault(key, known);
      if (fix) yield { path: `kubernetes.${section}.${key}`, fix };
    }
  }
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
  return SET_AT_CREATION.map((key) =>
    fixed(`kubernetes.serverConfig.${key}`, String(kubernetes.serverConfig[key] ?? "unset")),
  );
}
