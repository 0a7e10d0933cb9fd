// Asks the hypervisor, the servers and the buckets what a recovery has to know. It changes nothing.
import { once } from "node:events";
import { connect } from "node:tls";
import { type Bucket, BucketReader } from "../backup/bucket";
import { type Backup, type Catalog, readCatalog } from "../backup/catalog";
import type { RepositoryAccess } from "../backup/repository";
import { API_PORT } from "../distribution/contract";
import type { Control } from "../hypervisor/control";
import { recentMachines } from "../hypervisor/recent";
import { isServerKey } from "../plan/safety";
import { hasUnknowns } from "../pulumi/provider-values";
import type { NodeAccess } from "../rollout/inputs";
import type { Scripts } from "../rollout/scripts";
import type { BackedUpCluster, Memory, SeenServer, ServerReport, Setting, Sources, WantedRecovery } from "./situation";

export interface Buckets {
  backup?: RepositoryAccess;
  copyFrom?: RepositoryAccess;
  /** `controlPlane.backup.s3`, in each folder that may hold a snapshot. */
  snapshots: Bucket[];
}

export async function observeServers(
  { claims, clusterId, wanted }: NodeAccess & { wanted: WantedRecovery },
  control: Control,
  scripts: Scripts,
  patienceSeconds: number,
): Promise<SeenServer[]> {
  const ofServers = claims.filter(({ key }) => isServerKey(key));
  const recent = recentMachines.get(clusterId);
  const isSettled = wanted.servers.every(({ key }) => recent?.[key]?.isRunning && !recent[key].isUnprovisioned);
  const machines = isSettled ? recent! : await control.observe(ofServers);
  scripts.followAll(machines);
  const departing = ofServers.filter(({ key }) => machines[key] && !wanted.servers.some((it) => it.key === key));
  const staying = wanted.servers.map(async ({ key, name }): Promise<SeenServer> => {
    const [machine, contact] = [machines[key], scripts.contactOf(name)];
    if (!machine?.isRunning || machine.isUnprovisioned || hasUnknowns(contact))
      return { name, isWanted: true, machine };
    const printed = scripts.ask(name, "observe_server", { NODE: name }, { limitSeconds: 20, patienceSeconds });
    return { name, isWanted: true, machine, report: await printed.then(readReport, () => undefined) };
  });
  return [
    ...(await Promise.all(staying)),
    ...departing.map(({ key, name }) => ({ name, isWanted: false, machine: machines[key] })),
  ];
}

function readReport(printed: string): ServerReport {
  const valueOf = (word: string): string => new RegExp(`^${word} (.*)`, "m").exec(printed)?.[1] ?? "";
  const wordsOf = (word: string): string[] => valueOf(word).split(" ").filter(Boolean);
  const { mark = 0, done = [] } = JSON.parse(valueOf("recovered") || "{}") as Partial<Memory>;
  return {
    hasJoined: valueOf("joined") !== "",
    isApiReady: valueOf("api") !== "",
    isHalted: valueOf("halted") !== "",
    unfinished: (valueOf("restoring") || undefined) as Setting | undefined,
    ca: Buffer.from(valueOf("ca"), "base64").toString(),
    snapshots: wordsOf("snapshots"),
    memory: { mark, done: [...done, ...wordsOf("done")] },
  };
}

export class LiveSources implements Sources {
  readonly snapshotsInBucket?: () => Promise<string[]>;
  private readonly catalogs = new Map<string, Promise<Catalog>>();

  constructor(
    private readonly buckets: Buckets,
    private readonly control: Control,
  ) {
    const [bucket] = buckets.snapshots;
    if (bucket) this.snapshotsInBucket = () => about("controlPlane.backup.s3", new BucketReader(bucket).list(""));
  }

  async backups(setting: "backup" | "copyFrom"): Promise<Backup[] | undefined> {
    return this.buckets[setting] && (await this.catalog(setting)).backups;
  }

  async clusterIn(
    setting: "backup" | "copyFrom",
    { record }: Pick<Backup, "record">,
  ): Promise<BackedUpCluster & { serverSecret: string; passwordSeed?: string }> {
    const { repository } = await this.catalog(setting);
    return JSON.parse(await about(setting, repository!.readFile(record.tree, "cluster.json"))) as never;
  }

  /** Only that cluster's servers have a certificate of its CA. */
  answerOf({ addresses, ca }: BackedUpCluster): Promise<string | undefined> {
    const answers = addresses.map(async (host) => {
      const socket = connect({ host, port: API_PORT, ca, checkServerIdentity: () => undefined });
      await once(socket, "secureConnect", { signal: AbortSignal.timeout(3000) }).finally(() => socket.destroy());
      return host;
    });
    return Promise.any(answers).catch(() => undefined);
  }

  async strangersHolding(volumeOwner: number): Promise<string[]> {
    const { holders = [] } = (await this.control.hosts?.observeVolumes()) ?? {};
    return holders
      .filter(({ isOurs, volumes }) => !isOurs && volumes.some((disk) => disk.includes(`vm-${volumeOwner}-`)))
      .map(({ name }) => name);
  }

  private catalog(setting: "backup" | "copyFrom"): Promise<Catalog> {
    if (!this.catalogs.has(setting)) this.catalogs.set(setting, about(setting, readCatalog(this.buckets[setting]!)));
    return this.catalogs.get(setting)!;
  }
}

function about<Result>(setting: string, work: Promise<Result>): Promise<Result> {
  return work.catch(({ message }: Error) => Promise.reject(new Error(`${setting}: ${message}`)));
}
