// What goes for good with a machine or an object, and the consent that this takes. Every route that deletes asks here.
import type { ObservedMachine } from "../hypervisor/control";
import { digest } from "../settings/digest";
import type { Claim, ClusterView, DroppedObject, Situation, Volume, WantedCluster } from "./situation";
import { volumeInWords, volumesHeldBy, volumesStrandedBy } from "./volumes";

export type LossKind =
  | "etcdMember"
  | "localVolume"
  | "hostPathVolume"
  | "strandedVolume"
  | "extraDisk"
  | "volumeCopy"
  | "unseen"
  | "claim"
  | "boundVolume";

export interface Loss {
  kind: LossKind;
  name: string;
  /** Tells it from a later one of the same name. */
  id: string;
}

/** With no refusal, nothing is lost, or the settings consent to just this. */
export interface Verdict {
  losses: Loss[];
  refusal?: string;
}

/** A machine that is about to be deleted. `machine` is absent for a clone. */
export interface DoomedMachine {
  name: string;
  machine?: ObservedMachine;
  /** The names of all nodes that go in this run, its own too. */
  going: string[];
}

export function lossesOfMachine(doomed: DoomedMachine, situation: Situation): Loss[] {
  const { name, machine } = doomed;
  if (machine?.isUnprovisioned) return [];
  const { cluster, localData } = situation.seen;
  const ofNode = localData[name]?.map((it): Loss => ({ kind: "localVolume", name: it, id: it }));
  const extraDisks = Object.entries(machine?.disks ?? {}).filter(([slot]) => slot !== machine!.bootSlot);
  return [
    ...(cluster
      ? volumesLostWith(doomed, cluster, situation)
      : (ofNode ?? [{ kind: "unseen", name, id: "" } as const])),
    ...extraDisks.map(([slot, size]): Loss => ({ kind: "extraDisk", name: `${slot} of ${size}G`, id: slot })),
    ...(machine?.volumeCopies ?? []).map((it): Loss => ({ kind: "volumeCopy", name: it, id: it })),
  ];
}

function volumesLostWith({ name, going }: DoomedMachine, cluster: ClusterView, situation: Situation): Loss[] {
  const { wanted, members } = situation;
  const known = [...wanted.nodes, ...members].map((node) => node.name);
  // New nodes join before any is removed, and a rebuilt one comes back.
  const getsNode = (host: string): boolean =>
    wanted.nodes.some(
      (it) =>
        it.host === host &&
        (it.name === name || (it.taints.length === 0 && !cluster.nodes.some((node) => node.name === it.name))),
    );
  const stranded = volumesStrandedBy(name, cluster, going).filter(({ disk }) => !getsNode(disk!.host));
  const loss = (kind: LossKind, volume: Volume, words = volume.name): Loss => ({ kind, name: words, id: volume.uid });
  return [
    ...volumesHeldBy(name, cluster, going, known).map((it) => loss("localVolume", it)),
    ...cluster.volumes.filter((it) => it.isHostPath && it.isBound && !it.terms).map((it) => loss("hostPathVolume", it)),
    ...stranded.map((it) => loss("strandedVolume", it, `${volumeInWords(it)} on ${it.disk!.host}`)),
  ];
}

export function lossesOfObject(object: DroppedObject, { claims, volumes }: ClusterView): Loss[] {
  const isItself = ({ name, isBound }: Volume): boolean =>
    object.kind === "PersistentVolume" && name === object.name && isBound;
  return [
    ...claims.filter((claim) => claim.isBound && takesAlong(object, claim)).map(lossOfClaim),
    ...volumes.filter(isItself).map(({ name, uid }): Loss => ({ kind: "boundVolume", name, id: uid })),
  ];
}

/**
 * An uninstall spares the claims that Helm has made. But one that has an owner, such as an operator's object or a
 * StatefulSet with `whenDeleted`, goes with that. Who made the owner is not known, so all in the namespace count.
 */
export function lossesOfChart(chart: string, { claims, releases }: ClusterView): Loss[] {
  const namespace = releases.find(({ name }) => name === chart)?.namespace;
  const isOfAnother = ({ release }: Claim): boolean =>
    release !== chart && releases.some(({ name }) => name === release);
  const isOwned = ({ owners }: Claim): boolean => owners.some(({ kind }) => kind !== "HelmChart" && kind !== "Pod");
  return claims
    .filter((it) => it.namespace === namespace && it.isBound && isOwned(it) && !isOfAnother(it))
    .map(lossOfClaim);
}

function lossOfClaim({ namespace, name, uid }: Claim): Loss {
  return { kind: "claim", name: `${namespace}/${name}`, id: uid };
}

export function takesAlong({ kind, name, namespace }: DroppedObject, claim: Claim): boolean {
  if (kind === "Namespace") return claim.namespace === name;
  // Its name ends in the API group of the objects that go with it.
  if (kind === "CustomResourceDefinition")
    return claim.owners.some(({ group }) => name.replace(/^\w+\./, "") === group);
  // A chart installs into any namespace.
  if (kind !== "HelmChart" && namespace !== undefined && namespace !== claim.namespace) return false;
  const itself = { kind: "PersistentVolumeClaim", name: claim.name };
  return [itself, ...claim.owners].some((it) => it.kind === kind && it.name === name);
}

/** The entry of `discardVolumesOn` that allows these losses of this machine, and no others. */
function machineConsent({ name, machine }: DoomedMachine, losses: Loss[], { members }: Situation): string {
  // A VM on a host that is down does not show its notes.
  const remembered = members.find((member) => member.name === name)?.identity;
  const identity = machine && (machine.identity ?? remembered ?? machine.hardwareId);
  // A server leaves etcd before it is deleted, and a run that is killed in between must find the same entry.
  const data = losses.flatMap(({ kind, id }) => (kind === "etcdMember" ? [] : `${kind} ${id}`));
  return `${name}@${shortDigest([identity, machine?.reimages ?? 0, data.toSorted()])}`;
}

/** The entry of `discardObjects` that allows the loss of this claim or volume. */
function objectConsent({ kind, name, id }: Loss): string {
  return `${kind === "claim" ? "PersistentVolumeClaim" : "PersistentVolume"}/${name}@${shortDigest(id)}`;
}

function shortDigest(value: unknown): string {
  return digest(value).slice(0, 6);
}

/** `setting` is the one whose edit deletes them. */
export function objectRefusals(setting: string, losses: Loss[], { discardObjects }: WantedCluster): string[] {
  const consents = discardObjects.map((entry) => entry.toLowerCase());
  const lacking = [...new Set(losses.map(objectConsent))].filter((entry) => !consents.includes(entry.toLowerCase()));
  const fix = `put it back, or add ${lacking.join(", ")} to discardObjects`;
  return lacking.length > 0 ? [`${setting}: this edit would delete what is bound to data; ${fix}`] : [];
}

export function machineRefusal(
  doomed: DoomedMachine,
  fate: "go" | "be rebuilt" | "be replaced",
  losses: Loss[],
  situation: Situation,
): string | undefined {
  const { discardVolumesOn } = situation.wanted;
  const entry = machineConsent(doomed, losses, situation);
  if (losses.length === 0 || discardVolumesOn.includes(entry)) return undefined;
  const ways = new Set(losses.map(({ kind }) => WAYS_OUT[kind] ?? "move their data"));
  const stale = discardVolumesOn.find((it) => it.split("@")[0] === doomed.name);
  const consent = `add ${entry} to discardVolumesOn${stale ? ` in place of ${stale}, which is not for this loss` : ""}`;
  return `${doomed.name} cannot ${fate}: it holds ${lossesInWords(losses)}; ${[...ways].join(", ")}, or ${consent}`;
}

const WAYS_OUT: Partial<Record<LossKind, string>> = {
  etcdMember: "put controlPlane.count back",
  strandedVolume: "give that host another worker",
  unseen: "bring it back",
};

const WORDS: Record<LossKind, (names: string) => string> = {
  etcdMember: () => "a server's copy of etcd",
  localVolume: (names) => `the local volumes ${names}`,
  hostPathVolume: (names) => `any data of the hostPath volumes ${names}`,
  strandedVolume: (names) => `the last way to ${names}`,
  extraDisk: (names) => `the extra disks ${names}`,
  volumeCopy: (names) => `the copies of volumes ${names}`,
  unseen: () => "data that cannot be listed, since it does not answer",
  claim: (names) => `the claims ${names}`,
  boundVolume: (names) => `the volumes ${names}`,
};

export function lossesInWords(losses: Loss[]): string {
  const namesOf = (kind: LossKind): string[] => losses.flatMap((loss) => (loss.kind === kind ? loss.name : []));
  return [...new Set(losses.map(({ kind }) => kind))]
    .map((kind) => WORDS[kind](namesOf(kind).join(", ")))
    .join(" and ");
}
