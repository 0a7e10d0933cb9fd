import { resolve } from "node:path";
import { promisify } from "node:util";
import { quote } from "shlex";
import type { ClientChannel } from "ssh2";
import { writePrivateFile } from "./private-file";
import type { StackFlags } from "./pulumi";
import { callOn, withSsh } from "./remote";
import { nodeNamed, readCluster, type StoredCluster, type StoredNode } from "./stored-cluster";
import { printJson, table } from "./table";
import { unknownName, UsageError } from "./usage-error";

export interface Snapshot {
  name: string;
  /** The server that holds it. Absent for one in the bucket. */
  node?: string;
  location: string;
  bytes: number;
  createdAt: string;
}

type Flags = StackFlags & { json?: boolean; output?: string };

function serversOf({ nodes, summary }: StoredCluster): StoredNode[] {
  const servers = nodes.filter(({ role }) => role === "server");
  if (servers.length === 0) throw new UsageError(`${summary.name} has no servers of its own, and so no snapshots`);
  return servers;
}

async function snapshotsOn(cluster: StoredCluster, server: StoredNode): Promise<Snapshot[]> {
  const lines = (await callOn(cluster, server, "list_snapshots")).split("\n").filter(Boolean);
  return lines.map((line) => {
    const [name = "", location = "", bytes, time = ""] = line.split(/ +/);
    const node = location.startsWith("file:") ? server.name : undefined;
    return { name, node, location, bytes: Number(bytes), createdAt: new Date(time).toISOString() };
  });
}

/** The newest last. `silent` has the reason for each server that gave no list. */
export async function findSnapshots(
  cluster: StoredCluster,
  servers = serversOf(cluster),
): Promise<{ snapshots: Snapshot[]; silent: string[] }> {
  const answers = await Promise.all(
    servers.map((server) => snapshotsOn(cluster, server).catch(({ message }: Error) => message)),
  );
  const all = answers.flatMap((answer) => (typeof answer === "string" ? [] : answer));
  // Every server lists the bucket.
  const distinct = [...new Map(all.map((it) => [`${it.node} ${it.location}`, it])).values()];
  const snapshots = distinct.sort((one, other) => one.createdAt.localeCompare(other.createdAt));
  return { snapshots, silent: answers.filter((answer) => typeof answer === "string") };
}

export async function listSnapshots(flags: Flags): Promise<number> {
  const { snapshots, silent } = await findSnapshots(await readCluster(flags));
  const rows = snapshots.map(({ name, node = "the bucket", bytes, createdAt }) => [
    name,
    node,
    `${(bytes / 2 ** 20).toFixed(1)} MiB`,
    createdAt,
  ]);
  if (flags.json) printJson(snapshots);
  else console.log(table([["NAME", "ON", "SIZE", "TAKEN"], ...rows]));
  for (const reason of silent) console.error(reason);
  return Number(silent.length > 0);
}

export async function saveSnapshot(flags: Flags): Promise<number> {
  const cluster = await readCluster(flags);
  const failures: string[] = [];
  for (const server of serversOf(cluster)) {
    const failure = await callOn(cluster, server, "run_step snapshot_for_occasion", { OCCASION: "on-demand" }).then(
      () => undefined,
      ({ message }: Error) => message,
    );
    if (failure) failures.push(failure);
    else {
      const { snapshots } = await findSnapshots(cluster, [server]);
      const taken = snapshots.findLast(({ name, node }) => node && name.startsWith("on-demand"))!;
      if (flags.json) printJson(taken);
      else console.log(`Saved ${taken.name} on ${server.name}.`);
      return 0;
    }
  }
  throw new Error(["no server took a snapshot:", ...failures].join("\n"));
}

export async function downloadSnapshot(flags: Flags, name?: string): Promise<number> {
  const cluster = await readCluster(flags);
  const { snapshots, silent } = await findSnapshots(cluster);
  for (const reason of silent) console.error(reason);
  const snapshot = snapshots.findLast((it) => it.node && it.name === (name ?? it.name));
  if (!snapshot && snapshots.some((it) => it.name === name))
    throw new Error(`${name} is only in the bucket; give that name as controlPlane.restore`);
  if (!snapshot && name)
    throw unknownName(
      "snapshot",
      name,
      snapshots.map((it) => it.name),
    );
  if (!snapshot) throw new Error("no server holds a snapshot; run `kubestead snapshot save`");

  // A restore tells a compressed one by its ending.
  const given = flags.output ?? snapshot.name;
  const path = resolve(snapshot.name.endsWith(".zip") ? given.replace(/(\.zip)?$/, ".zip") : given);
  await withSsh(cluster, async (ssh) => {
    const client = await ssh.dial(nodeNamed(cluster, snapshot.node!), { patienceSeconds: 0 });
    const copy = async (): Promise<void> => {
      const channel = await promisify<string, ClientChannel>(client.exec.bind(client))(cluster.ssh.shell);
      channel.end(`cat ${quote(snapshot.location.replace("file://", ""))}\n`);
      await writePrivateFile(path, whole(channel, snapshot.bytes));
    };
    await copy().finally(() => client.end());
  });
  console.log(`Wrote ${path}. It holds the cluster's secrets.`);
  return 0;
}

async function* whole(chunks: AsyncIterable<Buffer>, bytes: number): AsyncIterable<Buffer> {
  let received = 0;
  for await (const chunk of chunks) {
    received += chunk.length;
    yield chunk;
  }
  if (received !== bytes) throw new Error(`only ${received} of ${bytes} bytes arrived; nothing was written`);
}
