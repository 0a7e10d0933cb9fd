// How well each claim is backed up, by what the repository really holds.
import { ageInWords, readCatalog } from "../components/backup/catalog";
import type { ClusterView } from "../components/plan/situation";
import { counted } from "../components/plan/words";
import type { BackupProfile } from "../components/resources/profile";
import { longestPause } from "../components/settings/schedule";
import { table } from "./table";

export interface ClaimCoverage {
  claim: string;
  /** `backup.claims` leaves it out. */
  leftOut: boolean;
  /** When the newest backup that holds it began. */
  lastBackup: string | null;
  overdue: boolean;
}

export interface Coverage {
  isOn: boolean;
  /** Why the repository could not be read. Then no backup is known. */
  failure?: string;
  lastWhole: { id: string; time: string } | null;
  overdue: boolean;
  claims: ClaimCoverage[];
}

/** For a backup to end in. */
const GRACE_MS = 2 * 3_600_000;

export async function coverageOf(backup?: BackupProfile, cluster?: ClusterView, now = Date.now()): Promise<Coverage> {
  const catalog = backup && (await readCatalog(backup.repository).catch((error: Error) => error));
  const own = cluster?.namespaces.find(({ name }) => name === "kube-system")?.uid;
  const backups = (catalog instanceof Error ? [] : (catalog?.backups ?? [])).filter(
    (it) => it.kind !== "before-restore" && it.cluster === (own ?? it.cluster),
  );
  const isOverdue = (since?: string): boolean =>
    backup !== undefined && !(now - Date.parse(since ?? "") <= longestPause(backup.schedule) + GRACE_MS);
  const claims = (cluster?.claims ?? [])
    .filter(
      ({ isBound, namespace, owners }) => isBound && namespace !== "kubestead-backup" && owners[0]?.kind !== "Pod",
    )
    .map(({ namespace, name }): ClaimCoverage => {
      const claim = `${namespace}/${name}`;
      const leftOut = backup?.claims.find(({ regex }) => new RegExp(regex).test(claim))?.isSaved === false;
      const lastBackup = backups.findLast((it) => claim in it.claims)?.time ?? null;
      const madeAt = cluster!.volumes.find((volume) => volume.isBound && volume.claim === claim)?.createdAt;
      return { claim, leftOut, lastBackup, overdue: !leftOut && isOverdue(lastBackup ?? madeAt) };
    });
  const whole = backups.findLast(({ kind }) => kind === "whole");
  return {
    isOn: backup !== undefined,
    ...(catalog instanceof Error && { failure: catalog.message }),
    lastWhole: whole ? { id: whole.id, time: whole.time } : null,
    overdue: isOverdue(whole?.time),
    claims,
  };
}

export function withoutBackup({ claims }: Coverage): string {
  return `${counted(claims.length, "volume")} ${claims.length === 1 ? "has" : "have"} no backup; set \`backup\``;
}

export function lastBackupInWords({ leftOut, lastBackup, overdue }: ClaimCoverage): string {
  if (leftOut) return "left out";
  return `${lastBackup ? `${ageInWords(lastBackup)} ago` : "none yet"}${overdue ? ", overdue" : ""}`;
}

export function coverageInWords(coverage: Coverage): string[] {
  const { isOn, failure, claims } = coverage;
  if (failure) return [`The backups cannot be read: ${failure}`];
  if (claims.length === 0) return [];
  if (!isOn) return [`${withoutBackup(coverage)}.`];
  return [table([["CLAIM", "LAST BACKUP"], ...claims.map((it) => [it.claim, lastBackupInWords(it)])])];
}
