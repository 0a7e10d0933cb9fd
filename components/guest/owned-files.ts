// The files on a node that kubestead writes itself.
import { distributionOf } from "../distribution";
import { ANY_BIRTH } from "../distribution/contract";
import type { Allowances } from "../settings/allowances";
import { allGiven } from "../settings/group-settings";
import { allMachines, planMachines, type PlannedMachine } from "../settings/plan";
import type { Problem } from "../settings/problems";
import type { Settings } from "../settings/schema";
import { dropInsOf } from "./drop-ins";

const SETTING_FOR: [path: RegExp, setting: string][] = [
  [/registries/, "kubernetes.registries"],
  [/containerd\/config/, "kubernetes.kubeadm.containerd"],
  [/kubelet\.conf\.d/, "kubernetes.kubeadm.kubelet"],
  [/\.yaml$/, "kubernetes.serverConfig or agentConfig"],
  [/\.service$/, "a drop-in under its .d folder"],
  [/keepalived/, "kubernetes.apiAddress"],
  [/52kubestead/, "guest.securityUpdates"],
  [/proxy/, "proxy"],
];

/** The scripts write these after the user's files, or whenever their own settings change. */
const OF_SCRIPTS =
  /^\/(var\/lib|etc)\/kubestead\/|^\/etc\/rancher\/node\/password$|^\/etc\/apt\/.*\/\d*kubestead(-proxy)?$/;

/** Those that a service reads as it starts. The paths follow from no secret. */
export function filePathsOf(settings: Settings, machine: PlannedMachine, birth = ANY_BIRTH): string[] {
  const credentials =
    machine.role === "server"
      ? { role: "server" as const, serverSecret: "", agentSecret: "" }
      : { role: "worker" as const, endpoint: "", nodeToken: "" };
  return distributionOf(settings)
    .files({ settings, machine, birth, credentials })
    .map(({ path }) => path);
}

/** A file of the user's at one of these paths is passed over. */
export function ownedPathsOf(settings: Settings, machine: PlannedMachine): string[] {
  if (machine.role === "template" && !settings.workerTemplate!.join) return [];
  const dropIns = dropInsOf({ settings, machine, birth: ANY_BIRTH });
  return [...filePathsOf(settings, machine), ...dropIns.map(({ path }) => path)];
}

/** A stack that is older than this check is only warned. */
export function* ownedFileRules(settings: Settings, { editsOwnedFiles }: Allowances): Iterable<Problem> {
  const given = allGiven(settings, "guest").flatMap(([section, { files, cloudConfig }]) => [
    ...files.map(({ path }, index) => [`${section}.files[${index}].path`, path] as const),
    ...((cloudConfig.write_files ?? []) as ({ path?: unknown } | null)[]).map(
      (file) => [`${section}.cloudConfig.write_files`, String(file?.path)] as const,
    ),
  ]);
  if (given.length === 0) return;
  const byRole = new Map(allMachines(planMachines(settings)).map((machine) => [machine.role, machine]));
  const owned = [...byRole.values()].flatMap((machine) => ownedPathsOf(settings, machine));
  if (settings.kubernetes.apiAddress) owned.push("/etc/keepalived/keepalived.conf");
  for (const [path, file] of given) {
    if (!owned.includes(file) && !OF_SCRIPTS.test(file)) continue;
    const setting = SETTING_FOR.find(([pattern]) => pattern.test(file))?.[1] ?? "another path";
    yield {
      path,
      warning: editsOwnedFiles,
      fix: `kubestead writes ${file} itself, so yours has no lasting effect; use ${setting}`,
    };
  }
}
