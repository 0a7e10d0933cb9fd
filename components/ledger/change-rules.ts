import { distributionOf } from "../distribution";
import { bridgeOf, hypervisorChangeRules, keptByMachine } from "../hypervisor/rules";
import { type ChangeRule, fixed, FOR_NEW_MACHINES, ruled } from "../settings/change-rule";
import { digest } from "../settings/digest";
import { originOf } from "../settings/group-settings";
import { furtherHardwareOf } from "../settings/machines";
import { fixedNodes, type MachinePlan, type PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import { ONE_MINOR_AT_A_TIME } from "../settings/versions";

/** What must hold before any machine is touched. */
export function standingChangeRules(settings: Settings, plan: MachinePlan): ChangeRule[] {
  const { kubernetes, controlPlane, network, image, guest, volumes, proxy } = settings;
  const nodes = fixedNodes(plan);
  return [
    ruled("network.dns", network?.dns.join(" ") || "unset", "newMachines", FOR_NEW_MACHINES),
    ruled("network.searchDomains", network?.searchDomains?.join(" ") || "unset", "newMachines", FOR_NEW_MACHINES),
    ruled("image", digest([image, guest.cloudConfig]), "firstBoot", FOR_NEW_MACHINES),
    // Without the login, since state holds this in plain.
    ruled("proxy", digest([proxy?.http?.split("@").at(-1), guest.trustedCas]), "firstBoot", FOR_NEW_MACHINES),
    ...hypervisorChangeRules(settings),
    ...(volumes
      ? [fixed("volumes.ownerId", String(volumes.ownerId ?? "unset"), "it names the volumes; put it back")]
      : []),
    ...(nodes.length === 0
      ? []
      : [
          fixed("name", settings.name, "it is part of every node's name; put it back"),
          fixed("guest.user", guest.user, "kubestead logs in as this user; put it back"),
          fixed("guest.privateKey", guest.privateKey ? "set" : "unset"),
          fixed("kubernetes.distribution", kubernetes.distribution),
        ]),
    ...(controlPlane
      ? [
          fixed("kubernetes.podCidr", kubernetes.podCidr),
          fixed("kubernetes.serviceCidr", kubernetes.serviceCidr),
          ruled(
            "controlPlane.serverToken",
            controlPlane.serverToken ? "set" : "unset",
            controlPlane.protect ? "recovers" : "free",
            "it encrypts the cluster's data; put it back",
          ),
        ]
      : []),
    ...nodes.flatMap((node) => nodeChangeRules(settings, node)),
    ...distributionOf(settings).changeRules(settings),
  ];
}

/** Each key opens with the machine's own, or with `holder of`. The ledger tells by that whose rule it is. */
function nodeChangeRules(settings: Settings, node: PlannedMachine): ChangeRule[] {
  const { key, path, name, address } = node;
  const { disk, extraDisks, image, guest, diskDatastore = "unset" } = node.settings;
  const atFirstBoot = digest([image, guest?.cloudConfig, furtherHardwareOf(node.settings)]);
  const { network } = settings;
  const remedy = node.role === "server" ? "put it back" : "put it back, or move to a new pool and then remove this one";
  const own = (rule: ChangeRule): ChangeRule => ({ ...rule, key: `${key} ${rule.path}` });
  const kept = (where: string, value: string): ChangeRule =>
    own(fixed(where, value, `a live node keeps it; ${remedy}`));
  const size = (field: string, value: number): ChangeRule =>
    own(ruled(`${path}.${field}`, value, "atLeast", `disks can only grow; ${remedy}`));
  const heldBy = (field: string, value: string): ChangeRule => ({
    ...fixed(
      `${path}.${field}`,
      key,
      `${value} is still held by the first; remove that node in one \`up\`, then add this`,
    ),
    key: `holder of ${value}`,
  });
  return [
    kept(`${path}.name`, name),
    kept(`${path}.address`, address ?? "dhcp"),
    ...Object.entries(keptByMachine(settings, node)).map((entry) => kept(...entry)),
    { ...kept("proxmox.bridge", bridgeOf(settings, node)), path: originOf(node, "bridge") },
    own(ruled(`${path}.diskDatastore`, diskDatastore, "newMachines", FOR_NEW_MACHINES)),
    own(ruled(`${path}.image`, atFirstBoot, "firstBoot", FOR_NEW_MACHINES)),
    size("disk", disk),
    size("extraDisks", extraDisks.length),
    ...extraDisks.map((extra, index) => size(`extraDisks[${index}].size`, extra.size)),
    heldBy("name", name),
    ...(address && network
      ? [heldBy("address", address), kept("network.subnet", network.subnet), kept("network.gateway", network.gateway)]
      : []),
  ];
}

/** What counts as changed only once it has reached every node, so that an edit which never began can be taken back. */
export function rolledOutChangeRules({ kubernetes, rotate }: Settings): ChangeRule[] {
  return [
    ...(kubernetes.version ? [ruled("kubernetes.version", kubernetes.version, "upgrades", ONE_MINOR_AT_A_TIME)] : []),
    ruled("rotate.agentToken", rotate.agentToken, "grows", "an old token cannot be brought back"),
    ruled("rotate.kubeconfig", rotate.kubeconfig, "grows", "an old CA cannot be brought back"),
    ruled("rotate.serverToken", rotate.serverToken, "grows", "an old token cannot be brought back"),
    ruled("rotate.sshKey", rotate.sshKey, "counts", "raise it by one at a time"),
  ];
}
