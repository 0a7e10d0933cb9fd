// What a run does about the volumes of the Proxmox CSI plugin.
import type { Diagnosis } from "./diagnosis";
import type { ClusterView, Situation, Volume, WantedCluster } from "./situation";
import { type ObjectChange, type PlanPart, stepFor } from "./steps";
import { volumeInWords } from "./volumes";
import { listed } from "./words";

/** As guest/drain.sh sets it. */
const OUT_OF_SERVICE = "node.kubernetes.io/out-of-service=kubestead:NoExecute";

export function planVolumes(nodes: Diagnosis[], cluster: ClusterView, situation: Situation): PlanPart[] {
  const { wanted } = situation;
  return [
    {
      objects: reclaimPolicyChanges(wanted, cluster),
      refusals: datastoreRefusals(wanted, cluster),
      warnings: [...backupWarnings(wanted, cluster), ...nodes.flatMap(copyWarnings)],
    },
    ...nodes.flatMap((it) => [leaveDeadHost(it, cluster, situation), unplugLeftovers(it, cluster)]),
  ];
}

/** `Delete` reaches live volumes only in the run that sets it, so that one which is retained by hand stays so. */
function reclaimPolicyChanges({ services: { reclaimPolicy } }: WantedCluster, cluster: ClusterView): ObjectChange[] {
  const classes = cluster.storageClasses.filter(
    (it) => it.isOurs && (reclaimPolicy === "Retain" || it.reclaimPolicy !== reclaimPolicy),
  );
  // With `Delete`, Kubernetes would free a released one at once.
  const volumes = cluster.volumes.filter(
    (it) => it.isBound && it.reclaimPolicy !== reclaimPolicy && classes.some(({ name }) => name === it.storageClass),
  );
  if (!reclaimPolicy || volumes.length === 0) return [];
  const patch = { spec: { persistentVolumeReclaimPolicy: reclaimPolicy } };
  return [
    {
      action: "update in place",
      object: listed(volumes.map(volumeInWords)),
      reasons: [`from now on its disk ${reclaimPolicy === "Retain" ? "outlives" : "is deleted with"} its claim`],
      patches: volumes.map(({ name }) => ({ target: `persistentvolume/${name}`, patch })),
    },
  ];
}

/** Without its grant on a storage, the plugin can no longer attach what is there. */
function datastoreRefusals({ services }: WantedCluster, { addons, volumes }: ClusterView): string[] {
  const stranded = volumes.filter(({ disk }) => disk && !services.datastores.includes(disk.datastore));
  if (!addons.includes("volumes") || stranded.length === 0) return [];
  const datastores = [...new Set(stranded.map(({ disk }) => disk!.datastore))].join(", ");
  return [
    `volumes.datastores: ${datastores} still holds ${stranded.map(volumeInWords).join(", ")}; put it back, or free ` +
      "those first, as `kubestead status` shows",
  ];
}

/** Kubernetes lets nobody change that attribute of a volume. */
function backupWarnings({ services: { backsUpVolumes } }: WantedCluster, { volumes }: ClusterView): string[] {
  const missed = volumes.filter((it) => backsUpVolumes && it.isBound && it.disk?.isBackedUp === false);
  const fix = "copy the data to a new claim";
  return missed.length > 0
    ? [
        `volumes.backup came after these volumes, so backups still skip them: ${missed.map(volumeInWords).join(", ")}; ${fix}`,
      ]
    : [];
}

function copyWarnings({ node, machine }: Diagnosis): string[] {
  if (!machine?.volumeCopies?.length) return [];
  return [
    `${node.name} has come back from a backup with copies in its volumes' slots: ${machine.volumeCopies.join(", ")}. ` +
      "No claim knows them, and a pod may mount one in place of its own volume; drain the node, and detach them " +
      "under Hardware in Proxmox",
  ];
}

function attachedTo(node: string, { attachments, volumes }: ClusterView): { name: string; volume: Volume }[] {
  return attachments.flatMap((attachment) => {
    const volume = volumes.find(({ name, disk }) => disk && name === attachment.volume);
    return volume && attachment.node === node ? { name: attachment.name, volume } : [];
  });
}

/** The plugin detaches nothing from a VM that it cannot read, and never asks whether two VMs have one disk. */
function leaveDeadHost(diagnosis: Diagnosis, cluster: ClusterView, { seen }: Situation): PlanPart {
  const { node, machine, kubeNode, condition } = diagnosis;
  const shared = attachedTo(node.name, cluster).filter(({ volume }) => !volume.disk!.host);
  if (condition !== "away" || machine!.isRunning || shared.length === 0) return {};
  const names = shared.map(({ volume }) => volumeInWords(volume)).join(", ");
  const isOff =
    !machine!.isOutOfReach || seen.hosts.some(({ name, isOutvoted }) => name === machine!.host && isOutvoted);
  const doubt = isOff
    ? kubeNode?.isReady && machine!.isOutOfReach && "its Node still counts as Ready"
    : `Proxmox has no quorum, and so cannot tell that ${machine!.host} is down`;
  if (doubt) return { notes: [{ about: "its volumes wait", name: node.name, why: `${names}, since ${doubt}` }] };
  const step = stepFor(diagnosis, "freeVolumes", "detach", [`${names}, for another node to take`]);
  return { steps: [{ ...step, volumes: shared.map(({ name }) => name) }] };
}

/** A VM that comes back with its host still has the disks that were taken from it meanwhile. */
function unplugLeftovers(diagnosis: Diagnosis, cluster: ClusterView): PlanPart {
  const { node, machine, kubeNode } = diagnosis;
  const own = attachedTo(node.name, cluster).map(({ volume: { disk } }) => `${disk!.datastore}:${disk!.name}`);
  const volumes = (machine?.volumes ?? []).filter((disk) => !own.includes(disk));
  if (!kubeNode?.taints.includes(OUT_OF_SERVICE) || volumes.length === 0) return {};
  return { steps: [{ ...stepFor(diagnosis, "unplug", "detach", ["the volumes that have moved on"]), volumes }] };
}
