// Whether this run restores the cluster, and from what.
import { ageInWords, type Backup, backupAt, claimsAsOf, restoresOf } from "../backup/catalog";
import { counted, listed, type PlanEntry } from "../plan/words";
import { covers } from "../settings/address-range";
import { digest } from "../settings/digest";
import { LATEST, withoutRepeat } from "../settings/recovery";
import { parseVersion } from "../settings/versions";
import type { Memory, Order, Origin, SeenServer, Setting, Sources, Volumes, WantedRecovery } from "./situation";

export interface Situation {
  wanted: WantedRecovery;
  remembered: Memory;
  servers: SeenServer[];
  sources: Sources;
}

export interface RecoveryPlan {
  order?: Order;
  entry?: PlanEntry;
  /** Once the order has been carried out. */
  memory: Memory;
  /** The settings that ask for something and get nothing, each with why. */
  idle: Partial<Record<Setting | "copyFrom", string>>;
}

type Decision = Pick<RecoveryPlan, "order" | "entry">;

function refuse(reason: string): never {
  throw new Error(reason);
}

/** A server that cannot be asked may hold the cluster. */
function mayHoldData({ machine, report }: SeenServer): boolean {
  return report ? report.hasJoined || report.unfinished !== undefined : machine?.isUnprovisioned === false;
}

export function hasCluster(servers: SeenServer[]): boolean {
  return servers.some(mayHoldData);
}

/** It rejects with the reason for a refusal. */
export async function planRecovery(situation: Situation): Promise<RecoveryPlan> {
  const { wanted, remembered, servers } = situation;
  const memories = [remembered, ...servers.flatMap(({ report }) => report?.memory ?? [])];
  const inherited = wanted.doneRestore ? [digest(["controlPlane.restore", wanted.doneRestore])] : [];
  const done = [...new Set([...memories.flatMap((it) => it.done), ...inherited])];
  const mark = Math.max(...memories.map((it) => it.mark));
  const unfinished = servers.find(({ report }) => report?.unfinished)?.report!.unfinished;
  const isLost = !hasCluster(servers);

  const idle: RecoveryPlan["idle"] = {};
  const requests = Object.entries(wanted.requests) as [Setting, string][];
  const due = requests.filter(([setting, value]) => {
    if (setting === unfinished || (isLost && setting !== "controlPlane.survivor")) return true;
    if (value === LATEST) idle[setting] = `${setting}: latest acts only where there is no cluster`;
    else if (done.includes(digest([setting, value])))
      idle[setting] = `${setting}: ${value} has been done; to do it again, write ${nextRepeat(value)}`;
    return !idle[setting];
  });
  if (due.length > 1) refuse(`${due.map(([setting]) => setting).join(" and ")} each ask for a recovery; remove one`);
  if (unfinished && due.length === 0)
    refuse(`a recovery by ${unfinished} has stopped half-way, and only goes forward; put that setting back`);
  if (wanted.copyAt && !isLost) idle.copyFrom = "copyFrom acts only where there is no cluster";

  const [request] = due;
  const decision = await (request ? planRequest(request, done, situation) : isLost ? planStart(situation) : undefined);
  if (decision?.order) {
    const isOnce = request && request[1] !== LATEST;
    return { ...decision, idle, memory: { mark: mark + 1, done: [...done, ...(isOnce ? [digest(request)] : [])] } };
  }
  const witness = mark > remembered.mark && servers.find(({ report }) => report?.memory.mark === mark);
  return { idle, memory: { mark, done }, ...(witness && { order: { work: "takeOver", server: witness.name } }) };
}

function nextRepeat(value: string): string {
  return `${withoutRepeat(value)}#${Number(/#(\d+)$/.exec(value)?.[1] ?? 1) + 1}`;
}

async function planRequest(
  [setting, value]: [Setting, string],
  done: string[],
  situation: Situation,
): Promise<Decision> {
  for (const { name, machine, report, isWanted } of situation.servers.filter(mayHoldData)) {
    if (machine!.isOutOfReach)
      refuse(
        `${setting}: ${name} is on ${machine!.host}, which is down, and could come back with the old data; start that ` +
          `host, or remove it from Proxmox with \`pvecm delnode ${machine!.host}\` and \`rm -r /etc/pve/nodes/${machine!.host}\``,
      );
    if (!isWanted) refuse(`${setting}: ${name} has left the settings with the old data; put it back, or delete its VM`);
    if (machine!.isRunning && !report)
      refuse(`${setting}: ${name} runs and does not answer; switch its VM off, or delete it`);
  }
  if (setting === "restoreFrom") return planBackup(value, done, situation);
  return (setting === "controlPlane.restore" ? planSnapshot : planSurvivor)(withoutRepeat(value), situation);
}

/** There is no cluster, and nothing asks for the old one. */
async function planStart(situation: Situation): Promise<Decision> {
  const { wanted, sources } = situation;
  if (wanted.copyAt) return planCopy(wanted.copyAt, situation);
  const newest = (await sources.backups("backup"))?.findLast(({ kind }) => kind !== "before-restore");
  if (!newest || newest.id === wanted.declined) return {};
  refuse(
    `there is no cluster, and the repository holds one, last saved ${whenOf(newest)}. kubestead starts no empty cluster ` +
      `in its place: to bring it back, set restoreFrom: latest. To start empty, set restoreFrom: none@${newest.id}`,
  );
}

function whenOf({ time }: Pick<Backup, "time">): string {
  return `${time.slice(0, 16).replace("T", " ")} UTC, ${ageInWords(time)} ago`;
}

function chosen(backups: Backup[], at: string): Backup | undefined {
  const candidates = backups.filter(({ kind, id }) => kind === "whole" || (kind === "partial" && id === at));
  return backupAt(candidates, at);
}

function volumesOf(setting: Volumes["setting"], backups: Backup[], backup: Backup): Volumes {
  return { setting, restores: restoresOf(claimsAsOf(backups, backup)) };
}

async function planBackup(value: string, done: string[], situation: Situation): Promise<Decision> {
  const { wanted, servers, sources } = situation;
  const backups = (await sources.backups("backup"))!.filter(({ kind }) => kind !== "before-restore");
  if (backups.length === 0 && value === LATEST && wanted.copyAt) return planCopy(wanted.copyAt, situation);
  const backup =
    chosen(backups, withoutRepeat(value)) ??
    refuse(
      backups.length === 0
        ? `restoreFrom is ${value}, and the repository holds no backup; check backup.s3, whose folder is the cluster's name by default`
        : `restoreFrom is ${value}: there is no such whole backup; the newest ids are ${listed(backups.map(({ id }) => id).reverse())}`,
    );
  const newer = backups.filter(({ id }) => id > backup.id);
  // A setting that has stayed in the file must not undo all that has happened since its restore.
  if (newer.length > 0 && value !== LATEST && !hasCluster(servers)) {
    const known = [...done, ...((await sources.clusterIn("backup", newer.at(-1)!)).done ?? [])];
    if (known.includes(digest(["restoreFrom", value])))
      refuse(`restoreFrom: ${value} has been done, and there are newer backups; write latest, or ${nextRepeat(value)}`);
  }

  const age = parseVersion(wanted.version).minor - parseVersion(backup.version).minor;
  if (age !== 0 && age !== 1)
    refuse(
      `restoreFrom: Kubernetes ${backup.version} took that backup; restore it with that minor version, or the next`,
    );
  const cluster = await sources.clusterIn("backup", backup);
  const member = servers.find(({ report }) => report?.hasJoined && !report.unfinished && report.ca);
  if (member && member.report!.ca.trim() !== cluster.ca.trim())
    refuse(`restoreFrom: ${backup.id} is of another cluster than ${member.name}; restore it into a new stack`);
  const strangers = await sources.strangersHolding(cluster.volumeOwner);
  const answer = hasCluster(servers) ? undefined : await sources.answerOf(cluster);
  if (answer || strangers.length > 0)
    refuse(
      `restoreFrom: that cluster lives, since ${answer ? `it answers at ${answer}` : `its disks are in ${listed(strangers)}`}, ` +
        "and etcd is never restored beside it. For a copy, use copyFrom; otherwise delete its VMs first",
    );

  const volumes = volumesOf("backup", backups, backup);
  const reasons = [
    `from ${whenOf(backup)}`,
    "what was made or changed in the cluster since then is lost",
    "a volume that still has its data keeps it, and each other gets the backup's",
    ...(newer.length > 0
      ? [`passing over ${counted(newer.length, value === LATEST ? "partial backup" : "newer backup")}`]
      : []),
    ...(age ? [`upgraded from ${backup.version}`] : []),
  ];
  const origin = { kind: "backup", record: backup.record } as const;
  return {
    order: { work: "restore", setting: "restoreFrom", server: wanted.servers[0]!.name, origin, volumes },
    entry: { action: "restore", object: `the backup ${backup.id}`, reasons },
  };
}

/** For a recovery of etcd alone. A bucket that is down does stop it, or apps would start on empty volumes. */
async function latestVolumes({ sources }: Situation): Promise<{ volumes?: Volumes; words: string[] }> {
  const backups = (await sources.backups("backup")) ?? [];
  const backup = backups.findLast(({ kind }) => kind !== "before-restore");
  if (!backup) return { words: ["no backup holds the data of volumes that are lost"] };
  const words = [`a volume that is lost gets its data from the backup ${backup.id} of ${whenOf(backup)}`];
  return { volumes: volumesOf("backup", backups, backup), words };
}

async function planSnapshot(given: string, situation: Situation): Promise<Decision> {
  const { wanted, servers, sources } = situation;
  const isOfOurs = (name: string): boolean => wanted.servers.some((server) => name.includes(`-${server.name}-`));
  const name =
    given === LATEST
      ? ((await sources.snapshotsInBucket!()).find(isOfOurs) ??
        refuse("controlPlane.restore is latest, and the bucket has no snapshot of these servers"))
      : given;
  const holder = servers.find(({ report }) => report?.snapshots.includes(name));
  if (!name.includes("/") && !holder && !sources.snapshotsInBucket)
    refuse(
      `controlPlane.restore is ${name}: no server that answers has it, and controlPlane.backup.s3 is not set; ` +
        "see `kubestead snapshot list`, or put ./ before the name of a local file",
    );
  const origin: Origin = name.includes("/")
    ? { kind: "file", path: name }
    : { kind: holder ? "server" : "bucket", name };
  const seconds = /-(\d{10})(\.zip)?$/.exec(name)?.[1];
  const { volumes, words } = await latestVolumes(situation);
  const reasons = [
    ...(seconds ? [`from ${whenOf({ time: new Date(Number(seconds) * 1000).toISOString() })}`] : []),
    "what was made or changed in the cluster since it was taken is lost",
    ...words,
  ];
  const server = (holder ?? wanted.servers[0]!).name;
  return {
    order: { work: "restore", setting: "controlPlane.restore", server, origin, volumes },
    entry: { action: "restore", object: `the snapshot ${name}`, reasons },
  };
}

async function planSurvivor(name: string, situation: Situation): Promise<Decision> {
  const survivor = situation.servers.find((server) => server.name === name)!;
  const about = `controlPlane.survivor is ${name}`;
  if (!mayHoldData(survivor)) refuse(`${about}, which holds no data of the cluster; name another, or set restoreFrom`);
  const running = situation.servers.filter((it) => it !== survivor && mayHoldData(it) && it.machine!.isRunning);
  // Once it is halted, this recovery has started the others itself, in order to clear them.
  if (running.length > 0 && !survivor.report?.isHalted)
    refuse(
      `${about}, but ${listed(running.map((it) => it.name))} still runs; switch off the others, or delete their VMs`,
    );
  if (survivor.report?.isApiReady && !survivor.report.unfinished)
    refuse(`${about}, whose etcd has its majority; remove the setting, and a plain \`up\` brings the others back`);
  const { volumes, words } = await latestVolumes(situation);
  const reasons = ["with its own data", "the other servers give up theirs, and join it anew", ...words];
  return {
    order: { work: "restore", setting: "controlPlane.survivor", server: name, origin: { kind: "survivor" }, volumes },
    entry: { action: "restore", object: `etcd on ${name} alone`, reasons },
  };
}

async function planCopy(at: string, { wanted, sources }: Situation): Promise<Decision> {
  const backups = (await sources.backups("copyFrom"))!;
  const backup =
    chosen(backups, at) ??
    refuse(
      backups.length === 0
        ? "copyFrom: the repository holds no backup; give the other cluster's name as copyFrom.s3.folder"
        : `copyFrom.at is ${at}: there is no such whole backup; the first is ${backups[0]!.id}`,
    );
  const source = await sources.clusterIn(
    "copyFrom",
    backups.findLast(({ kind }) => kind !== "before-restore")!,
  );
  if (source.volumeOwner === wanted.volumeOwner)
    refuse(
      "volumes.ownerId is that of the cluster which copyFrom names; remove it, so that the copy has its own disks",
    );
  const isOurs = (address: string): boolean =>
    wanted.addresses.some((it) => it === address || (/[/-]/.test(it) && covers(it, address)));
  const shared = [...new Set([...source.addresses, ...(source.taken ?? [])])].filter(isOurs);
  if (shared.length > 0 && (await sources.answerOf(source)))
    refuse(`copyFrom: the other cluster lives, and has ${listed(shared)}; give the copy addresses of its own`);
  const volumes = volumesOf("copyFrom", backups, backup);
  const claims = counted(Object.keys(claimsAsOf(backups, backup)).length, "claim");
  const reasons = [`from ${whenOf(backup)}`, "into a new cluster with its own keys"];
  return {
    order: { work: "copy", volumes },
    entry: { action: "copy", object: `${claims} of the backup ${backup.id}`, reasons },
  };
}
