// The backups that a repository holds. docs/backups.md has the format.
import { BACKUP_ID, momentOf } from "../settings/backup";
import { Repository, type RepositoryAccess, type ResticSnapshot } from "./repository";

/** Raise it when older code would misread a backup. */
export const BACKUP_FORMAT = 1;

export interface Backup {
  id: string;
  /** When it began. */
  time: string;
  /** partial: some claims failed. before-restore: what a restore overwrote. */
  kind: "whole" | "partial" | "before-restore";
  /** The uid of kube-system, which a cluster keeps through every restore. */
  cluster: string;
  /** As a kubelet reports it. */
  version: string;
  /** The restic snapshot of each claim, by `namespace/name`. */
  claims: Record<string, string>;
  bytes: number;
  /** The restic snapshot that lists those, and holds etcd. */
  record: Pick<ResticSnapshot, "id" | "tree">;
}

export function backupsIn(snapshots: ResticSnapshot[]): Backup[] {
  const backups = snapshots.flatMap((snapshot): Backup[] => {
    const tagged = (name: string): string[] =>
      (snapshot.tags ?? []).flatMap((tag) => (tag.startsWith(`${name}:`) ? tag.slice(name.length + 1) : []));
    const [[id], [kind], [format], [cluster = ""], [version = ""]] = ["run", "kind", "format", "of", "version"].map(
      tagged,
    ) as [string[], Backup["kind"][], string[], string[], string[]];
    if (!id || !kind) return [];
    if (Number(format) > BACKUP_FORMAT) throw new Error(`a newer release has made the backup ${id}; upgrade kubestead`);
    const pairs = tagged("claim").map((tag) => tag.split("="));
    const claims = Object.fromEntries(pairs.map(([name, held = snapshot.id]) => [name!, held]));
    const parts = snapshots.filter((it) => it === snapshot || Object.values(claims).some((id) => it.id.startsWith(id)));
    const bytes = parts.reduce((sum, { summary }) => sum + (summary?.total_bytes_processed ?? 0), 0);
    const time = new Date(momentOf(id)!).toISOString();
    return [{ id, time, kind, cluster, version, claims, bytes, record: { id: snapshot.id, tree: snapshot.tree } }];
  });
  return backups.sort((one, other) => one.id.localeCompare(other.id));
}

export interface Catalog {
  /** Absent where none has been made. */
  repository?: Repository;
  /** The newest last. */
  backups: Backup[];
  /** How many of restic's snapshots could not be read. */
  unreadable: number;
}

export async function readCatalog(access: RepositoryAccess): Promise<Catalog> {
  const repository = await Repository.open(access);
  const { snapshots = [], unreadable = 0 } = (await repository?.snapshots()) ?? {};
  return { repository, backups: backupsIn(snapshots), unreadable };
}

/** An id names one backup. A time names the last before it, which is never what a restore has overwritten. */
export function backupAt(backups: Backup[], at: string): Backup | undefined {
  if (BACKUP_ID.test(at)) return backups.findLast(({ id }) => id === at);
  return backups.findLast(({ kind, time }) => kind !== "before-restore" && Date.parse(time) <= momentOf(at)!);
}

/** The snapshot of each claim. What a partial backup lacks comes from those before it, back to the last whole one. */
export function claimsAsOf(backups: Backup[], backup: Backup): Backup["claims"] {
  const line = backups.filter(
    (it) => it.cluster === backup.cluster && it.kind !== "before-restore" && it.id <= backup.id,
  );
  const since = line.slice(
    Math.max(
      0,
      line.findLastIndex(({ kind }) => kind === "whole"),
    ),
  );
  return Object.fromEntries(since.flatMap(({ claims }) => Object.entries(claims)));
}

/** As restore.sh takes them. */
export function restoresOf(claims: Backup["claims"], into?: string): string[] {
  return [...new Set(Object.values(claims))].map((snapshot) => {
    const together = Object.keys(claims).flatMap((claim) => (claims[claim] === snapshot ? [claim.split("/")] : []));
    return [snapshot, together[0]![0], ...together.map(([, name]) => (into ? `${name}=${into}` : name))].join(" ");
  });
}

export function ageInWords(time: string, now = Date.now()): string {
  const hours = Math.max(0, now - Date.parse(time)) / 3_600_000;
  if (hours < 1) return `${Math.round(hours * 60)} min`;
  return hours < 48 ? `${hours.toFixed(1)} hours` : `${Math.floor(hours / 24)} days`;
}
