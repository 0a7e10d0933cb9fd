// `kubestead backup` and `kubestead restore`.
import { createInterface } from "node:readline/promises";
import { ageInWords, type Backup, backupAt, readCatalog, restoresOf } from "../components/backup/catalog";
import { backupScript } from "../components/backup/scripts";
import { distributionOf } from "../components/distribution";
import { type BackupProfile, backupProfileOf } from "../components/resources/profile";
import { MOMENT_FORMS, momentOf } from "../components/settings/backup";
import { Ssh } from "../components/shell/ssh";
import type { Variables } from "../components/shell/variables";
import { observeNodes } from "./observe";
import { type StackFlags, stackName } from "./pulumi";
import { callOn } from "./remote";
import { configuredSettings } from "./stack-settings";
import { findCluster, readCluster, type StoredCluster } from "./stored-cluster";
import { printJson, table } from "./table";
import { unknownName, UsageError } from "./usage-error";
import { volumesOf } from "./volumes";

const NO_BACKUP = "this cluster has no backups; set `backup`, and run `pulumi up`";

function profileOf({ backup }: { backup?: BackupProfile }): BackupProfile {
  if (!backup) throw new UsageError(NO_BACKUP);
  return backup;
}

async function backupsOf({ repository }: BackupProfile): Promise<Backup[]> {
  const { backups, unreadable } = await readCatalog(repository);
  if (unreadable > 0) console.error(`${unreadable} of the repository's snapshots cannot be read; see \`restic check\``);
  return backups;
}

/** On the first server whose API is ready. The work goes on there even if this command is ended. */
async function runOnServer(cluster: StoredCluster, step: string, variables: Variables = {}): Promise<string[]> {
  const ssh = new Ssh({ ...cluster.ssh, shell: profileOf(cluster).shell });
  const script = backupScript(distributionOf({ kubernetes: cluster.summary }), step, variables);
  const silent: string[] = [];
  for (const server of cluster.nodes.filter(({ role }) => role === "server")) {
    const probe = callOn(cluster, server, "kube --request-timeout 5s get --raw /readyz");
    if (!(await probe.catch(({ message }: Error) => void silent.push(`${server.name}: ${message}`)))) continue;
    const onProgress = (line: string): void => console.error(line.replace(/^backup: /, ""));
    const printed = await ssh.run(server, script, { patienceSeconds: 0, onProgress }).finally(() => ssh.close());
    return printed.split("\n").filter(Boolean);
  }
  throw new Error(["no server answers:", ...silent].join("\n"));
}

function printSentences(lines: string[]): number {
  for (const line of lines) console.log(`${line[0]!.toUpperCase()}${line.slice(1)}.`);
  return 0;
}

export async function backUpNow(flags: StackFlags): Promise<number> {
  return printSentences(await runOnServer(await readCluster(flags), "back_up"));
}

/** From the stack file, which is all that there may be. A program of the user's own has only its state. */
export async function listBackups(flags: StackFlags & { json?: boolean }): Promise<number> {
  const stack = await stackName(flags);
  const settings = await configuredSettings(stack);
  const backup = (settings && backupProfileOf(settings)) ?? (await findCluster(stack, flags.cluster))?.backup;
  const backups = await backupsOf(profileOf({ backup }));
  const rows = backups.map(({ id, time, kind, claims, bytes, version }) => [
    ...[id, ageInWords(time), kind, String(Object.keys(claims).length)],
    ...[`${(bytes / 2 ** 20).toFixed(1)} MiB`, version || "-"],
  ]);
  if (flags.json) printJson(backups.map(({ record, ...rest }) => rest));
  else console.log(table([["ID", "AGE", "KIND", "CLAIMS", "SIZE", "KUBERNETES"], ...rows]));
  return 0;
}

/** The backup at that time of a claim, of a namespace's claims, or of all. */
function choose(backups: Backup[], subject = "", at = "latest"): { backup: Backup; claims: string[] } {
  if (momentOf(at) === undefined) throw new UsageError(`--at is ${at}: ${MOMENT_FORMS}`);
  const name = subject.replace(/\/\*?$/, "");
  const claimsIn = ({ claims }: Backup): string[] =>
    Object.keys(claims).filter((claim) => !name || claim === name || claim.startsWith(`${name}/`));
  const holding = backups.filter((it) => claimsIn(it).length > 0);
  if (holding.length === 0 && !name) throw new Error("no backup holds a claim yet");
  if (holding.length === 0)
    throw unknownName("backup of", name, [...new Set(backups.flatMap(({ claims }) => Object.keys(claims)))]);
  const backup = backupAt(holding, at);
  if (!backup) throw new UsageError(`there is no such backup at ${at}; the first is ${holding[0]!.id}`);
  return { backup, claims: claimsIn(backup) };
}

function snapshotsOf(backup: Backup, claims: string[]): Backup["claims"] {
  return Object.fromEntries(claims.map((claim) => [claim, backup.claims[claim]!]));
}

export async function drill(flags: StackFlags & { at?: string }, subject?: string): Promise<number> {
  const cluster = await readCluster(flags);
  const { backup, claims } = choose(await backupsOf(profileOf(cluster)), subject, flags.at);
  console.log(`Trying the backup ${backup.id}, which is ${ageInWords(backup.time)} old.`);
  return printSentences(await runOnServer(cluster, "drill", { RESTORES: restoresOf(snapshotsOf(backup, claims)) }));
}

type RestoreFlags = StackFlags & { at?: string; into?: string; yes?: boolean };

export async function restore(flags: RestoreFlags, subject: string): Promise<number> {
  if (!/^[^/]/.test(subject)) throw new UsageError("give a namespace and a claim, as in shop/data-db-0");
  const cluster = await readCluster(flags);
  const { backup, claims } = choose(await backupsOf(profileOf(cluster)), subject, flags.at);
  const into = flags.into === undefined ? undefined : targetOf(flags.into, claims);
  const targets = into ? [`${claims[0]!.split("/")[0]}/${into}`] : claims;
  console.log(
    `This puts the backup ${backup.id}, which is ${ageInWords(backup.time)} old, into ${targets.join(", ")}.\n` +
      "Pods that use it are stopped meanwhile. What it holds now is saved first, and kept for 30 days.",
  );
  if (!flags.yes && !(await isConfirmed())) throw new UsageError("nothing was restored; answer yes, or give --yes");
  const seen = cluster.rollout && (await observeNodes(cluster.rollout)).situation.seen;
  const volumes = seen ? await volumesOf(seen, cluster.access.proxmox) : [];
  const lost = volumes.flatMap(({ name, diskExists }) => (diskExists === false ? name : []));
  const variables = { RESTORES: restoresOf(snapshotsOf(backup, claims), into), LOST_VOLUMES: lost };
  return printSentences(await runOnServer(cluster, "restore_claims", variables));
}

function targetOf(given: string, [claim, ...others]: string[]): string {
  const namespace = claim!.split("/")[0]!;
  const name = given.replace(`${namespace}/`, "");
  if (others.length > 0) throw new UsageError(`--into takes one claim; name it, as in ${claim}`);
  if (!/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(name))
    throw new UsageError(`--into is ${given}: give the name of a claim in ${namespace}, new or not`);
  return name;
}

async function isConfirmed(): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question("Go on? (yes/no) ").finally(() => terminal.close());
  return /^y(es)?$/i.test(answer.trim());
}
