// Apps that keep data, and what their own pods read of it.
import { expect } from "chai";
import type { Backup } from "../../components/backup/catalog";
import { kubestead, run, waitFor } from "../lab";
import { cachePath } from "../lab/paths";
import { type Bucket, S3, startS3 } from "../lab/s3";
import type { LiveCluster } from "../life/live-cluster";

export const PASSWORD = `it's "the" $password`;
export const BACKUP = { s3: S3, password: PASSWORD };

/** Pulumi's own S3 backend, as docs/recovery.md has it. */
export const STATE_IN_BUCKET = {
  PULUMI_BACKEND_URL: `s3://${S3.bucket}/state?endpoint=${S3.endpoint}&region=us-east-1&s3ForcePathStyle=true`,
  AWS_ACCESS_KEY_ID: S3.accessKey,
  AWS_SECRET_ACCESS_KEY: S3.secretKey,
  AWS_EC2_METADATA_DISABLED: "true",
};

const patiently = { timeoutMs: 120_000, intervalMs: 1000 };

export function namespace(name: string, labels = {}) {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name, labels } };
}

/** A StatefulSet of one pod, which meets the restricted standard. It mounts each claim `<name>-<app>-0` at `/<name>`. */
function statefulSet(id: string, container: object, claims: string[], storageClassName?: string) {
  const [namespace, name] = id.split("/");
  const labels = { app: name };
  const pod = {
    terminationGracePeriodSeconds: 20,
    securityContext: { runAsUser: 999, runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    containers: [
      {
        name,
        ...container,
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
        volumeMounts: claims.map((claim) => ({ name: claim, mountPath: `/${claim}` })),
      },
    ],
  };
  const spec = { storageClassName, accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  return {
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: { namespace, name },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: pod },
      volumeClaimTemplates: claims.map((claim) => ({ metadata: { name: claim }, spec })),
    },
  };
}

/** It says in its log whether it has started on an empty volume. */
export function fileApp(id: string, storageClass?: string) {
  const script = "trap exit TERM; [ -e /data/owned ] && echo found || echo empty; sleep 99999 & wait";
  return statefulSet(id, { image: "busybox:1", command: ["sh", "-c", script] }, ["data"], storageClass);
}

/** PostgreSQL with its log on a second claim. pgbench moves money between its tables for as long as it runs. */
export function database(id: string, storageClass?: string) {
  const script = `set -e; export PGDATA=/data/db PGHOST=/tmp
    [ -e $PGDATA/PG_VERSION ] || { initdb --no-sync --waldir /wal/log --wal-segsize 1; is_new=1; }
    (until psql -c select; do sleep 1; done; [ -z "$is_new" ] || pgbench -i -q; touch /tmp/up; pgbench -n -T 99999 -R 40 || true) >/dev/null 2>&1 &
    exec postgres -k /tmp -c shared_buffers=1MB -c max_wal_size=4MB -c min_wal_size=2MB -c checkpoint_warning=0`;
  const lifecycle = { preStop: { exec: { command: ["sh", "-c", "kill -INT 1"] } } };
  return statefulSet(
    id,
    { image: "lab/postgres:1", command: ["sh", "-c", script], lifecycle },
    ["data", "wal"],
    storageClass,
  );
}

/** Waits until the app's pod runs this command with success. */
export async function inApp(cluster: LiveCluster, id: string, command: string): Promise<string> {
  const [namespace, name] = id.split("/");
  let last = "";
  const attempt = async () => {
    const result = await cluster.lab.kubectl(
      cluster.outputs.kubeconfig,
      "exec",
      "-n",
      namespace,
      `${name}-0`,
      "--",
      "sh",
      "-ec",
      command,
    );
    last = result.stderr;
    return result.code === 0 ? result : undefined;
  };
  const { stdout } = await waitFor(id, attempt, patiently).catch((error) =>
    Promise.reject(new Error(`${error.message}: ${last}`)),
  );
  return stdout;
}

export function writeFiles(cluster: LiveCluster, id: string) {
  const command = `cd /data; mkdir -p owned "with blank"; head -c 3000000 /dev/urandom >owned/random; chmod 2750 owned
    date >"with blank/it's"; chmod 600 owned/random; ln -sf owned/random link; truncate -s 50M holes`;
  return inApp(cluster, id, command);
}

/** Every file's owner, mode and checksum, as the app's own pod reads them. */
export function filesOf(cluster: LiveCluster, id: string) {
  return inApp(
    cluster,
    id,
    "cd /data; find . -exec stat -c '%N %u:%g %a' {} + | sort; find . -type f -exec sha256sum {} + | sort",
  );
}

export function logOf(cluster: LiveCluster, id: string) {
  const [namespace, name] = id.split("/");
  return cluster.kubectl("logs", "-n", namespace, `${name}-0`);
}

/** Each of pgbench's transactions adds one amount to all four tables, so at any one instant their sums agree. */
export async function booksOf(cluster: LiveCluster, id: string) {
  const sums = ["abalance) from pgbench_accounts", "bbalance) from pgbench_branches", "tbalance) from pgbench_tellers"];
  const query = `select count(*), sum(delta), ${sums.map((it) => `(select sum(${it})`).join()} from pgbench_history having count(*) > 0`;
  const row = await inApp(cluster, id, `test -e /tmp/up; psql -h /tmp -Atc '${query}' | grep .`);
  const [transactions, ...totals] = row.trim().split("|").map(Number);
  return { transactions, areBalanced: new Set(totals).size === 1 };
}

/** A bucket for a describe block. */
export function withBucket() {
  const holder = {} as { bucket: Bucket };
  before(async () => void (holder.bucket = await startS3()));
  after(() => holder.bucket.stop());
  return holder;
}

/** Runs the command, which has to succeed, and gives what it prints. */
export async function command({ stack }: LiveCluster, ...args: string[]) {
  const { code, stdout, stderr } = await kubestead(stack, ...args);
  expect(code, stdout + stderr).to.equal(0);
  return stdout;
}

export async function failure({ stack }: LiveCluster, ...args: string[]) {
  const { code, stdout, stderr } = await kubestead(stack, ...args);
  expect(code, stdout + stderr).to.not.equal(0);
  return stdout + stderr;
}

export async function backupsOf(cluster: LiveCluster): Promise<Backup[]> {
  return JSON.parse(await command(cluster, "backup", "list", "--json"));
}

/** The real restic, as docs/backups.md has a user run it. */
export async function plainRestic(...args: string[]) {
  const env = {
    RESTIC_REPOSITORY: `s3:${S3.endpoint}/${S3.bucket}/london-a`,
    RESTIC_PASSWORD: PASSWORD,
    AWS_ACCESS_KEY_ID: S3.accessKey,
    AWS_SECRET_ACCESS_KEY: S3.secretKey,
  };
  const { code, stdout, stderr } = await run(cachePath("backup/programs/bin/restic"), ["--no-cache", ...args], { env });
  expect(code, stderr).to.equal(0);
  return stdout;
}

/** A webhook that refuses every deletion of a pod for as long as its own pod is away, and that is for ever. */
export const DEAD_WEBHOOK = {
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "ValidatingWebhookConfiguration",
  metadata: { name: "dead" },
  webhooks: [
    {
      name: "dead.example.com",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { service: { namespace: "default", name: "dead" } },
      objectSelector: { matchLabels: { app: "pages" } },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["DELETE"], resources: ["pods"] }],
    },
  ],
};

/** Each attachment's disk is in the VM of its node, and no VM has any other. */
export async function expectTrueAttachments(cluster: LiveCluster) {
  const listed = "-o=jsonpath={range .items[*]}{.spec.nodeName} {.spec.source.persistentVolumeName}{'\\n'}{end}";
  const said = (await cluster.kubectl("get", "volumeattachments", listed)).split("\n").filter(Boolean);
  const plugged = cluster.lab.proxmox.vms.flatMap(({ name, config }) =>
    Object.values(config).flatMap(
      (drive) => /pvc-[\da-f-]{36}/.exec(String(drive))?.map((it) => `${name} ${it}`) ?? [],
    ),
  );
  expect(said).to.have.members(plugged);
  expect(cluster.lab.proxmox.sharedDisks).to.eql([]);
}
