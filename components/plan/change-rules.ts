import { libvirtNetwork } from "../settings/libvirt";
import { fixedNodes, type Plan, type PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";

/** A value of a deployed cluster, and how the next `up` may change it. */
export interface ChangeRule {
  /** A value is compared only with an earlier one of the same key. */
  key: string;
  path: string;
  value: string | number;
  /**
   * fixed: not at all. grows: only upwards. counts: by one, upwards, and not while nodes are removed.
   * upgrades: upwards, by one minor version at most. newMachines: freely, but only new machines will notice.
   * recovers: only on a stack from state format 1, where a destroy could take what `protect` now keeps.
   */
  rule: "fixed" | "grows" | "counts" | "upgrades" | "newMachines" | "recovers" | "free";
  fix: string;
}

export function fixed(
  path: string,
  value: string,
  fix = "it cannot change on a live cluster; put it back",
): ChangeRule {
  return { key: path, path, value, rule: "fixed", fix };
}

function ruled(path: string, value: string | number, rule: ChangeRule["rule"], fix: string): ChangeRule {
  return { key: path, path, value, rule, fix };
}

/** What must hold before any machine is touched. */
export function standingChangeRules(settings: Settings, plan: Plan): ChangeRule[] {
  const { kubernetes, controlPlane, network, proxmox } = settings;
  const nodes = fixedNodes(plan);
  const forNewMachines = "only machines made from now on get the new value";
  return [
    ruled(
      "controlPlane.count",
      plan.servers.length,
      controlPlane?.protect === false ? "free" : "grows",
      "that deletes servers; to consent, set controlPlane.protect to false",
    ),
    ruled("rotate.agentToken", settings.rotate.agentToken, "grows", "an old token cannot be brought back"),
    ruled("network.dns", network?.dns.join(" ") || "unset", "newMachines", forNewMachines),
    ruled("proxmox.diskDatastore", proxmox?.diskDatastore ?? "unset", "newMachines", forNewMachines),
    ...hypervisorChangeRules(settings),
    ...(nodes.length === 0
      ? []
      : [
          fixed("name", settings.name, "it is part of every node's name; put it back"),
          fixed("guest.user", settings.guest.user, "kubestead logs in as this user; put it back"),
          fixed("guest.privateKey", settings.guest.privateKey ? "set" : "unset"),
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
  ];
}

function hypervisorChangeRules({ libvirt }: Settings): ChangeRule[] {
  const kind = fixed("libvirt", libvirt ? "set" : "unset", "machines cannot move to another hypervisor; put it back");
  if (!libvirt) return [kind];
  return [
    kind,
    fixed("libvirt.uri", libvirt.uri),
    fixed("libvirt.pool", libvirt.pool),
    fixed("libvirt.poolPath", libvirt.poolPath ?? "unset"),
    fixed("libvirt.network", libvirtNetwork(libvirt) ?? "unset"),
    fixed("libvirt.bridge", libvirt.bridge ?? "unset"),
  ];
}

function nodeChangeRules({ network, proxmox }: Settings, node: PlannedMachine): ChangeRule[] {
  const { key, path, name, vmId, address, settings } = node;
  const remedy = node.role === "server" ? "put it back" : "put it back, or move to a new pool and then remove this one";
  const own = (rule: ChangeRule): ChangeRule => ({ ...rule, key: `${key} ${rule.path}` });
  const kept = (where: string, value: string): ChangeRule =>
    own(fixed(where, value, `a live node keeps it; ${remedy}`));
  const size = (field: string, value: number): ChangeRule =>
    own(ruled(`${path}.${field}`, value, "grows", `disks can only grow; ${remedy}`));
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
    kept(`${path}.vmId`, String(vmId)),
    kept(`${path}.address`, address ?? "dhcp"),
    kept(`${path}.vlan`, String(settings.vlan ?? proxmox?.vlan ?? "unset")),
    kept("proxmox.bridge", proxmox?.bridge ?? "unset"),
    size("disk", settings.disk),
    size("extraDisks", settings.extraDisks.length),
    ...settings.extraDisks.map((disk, index) => size(`extraDisks[${index}].size`, disk.size)),
    heldBy("name", name),
    ...(address && network
      ? [heldBy("address", address), kept("network.subnet", network.subnet), kept("network.gateway", network.gateway)]
      : []),
  ];
}

/** What counts as changed only once it has reached every node, so that an edit which never began can be taken back. */
export function rolledOutChangeRules({ kubernetes, rotate }: Settings): ChangeRule[] {
  const upgrades = "Kubernetes cannot be downgraded, and is upgraded one minor version at a time";
  const keys = "raise it by one at a time, in an `up` that removes no node";
  return [
    ...(kubernetes.version ? [ruled("kubernetes.version", kubernetes.version, "upgrades", upgrades)] : []),
    ruled("rotate.sshKey", rotate.sshKey, "counts", keys),
  ];
}
