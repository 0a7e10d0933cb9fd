// The scripts that save and restore, and the files by which a server runs them alone.
import { distributionOf } from "../distribution";
import type { Distribution, NodeFile } from "../distribution/contract";
import { type BackupSettings, type ClaimRule, type RepositorySettings, RESTIC_VERSION } from "../settings/backup";
import { proxyEnvironment, proxyOf, proxySecrets } from "../settings/proxy-environment";
import { kubeletFolders } from "../settings/rules/volumes";
import { calendarsOf, longestPause } from "../settings/schedule";
import type { Settings } from "../settings/schema";
import { bashProgram, partsOf } from "../shell/script";
import { assignments, type Variables } from "../shell/variables";
import { bucketOf, locationOf } from "./bucket";
import { BACKUP_FORMAT } from "./catalog";
import type { RepositoryAccess } from "./repository";

const RELEASES = "https://github.com/restic/restic/releases/download";
const SETTINGS_FILE = "/etc/kubestead/backup.sh";
const PROGRAM = "/usr/local/sbin/kubestead-backup";

/** All of the repository is read back within this time. */
const CHECK_DAYS = 28;

export const BACKUP_LIBRARIES = ["restic", "turn", "hold", "mount", "save", "upkeep", "restore", "fill"].map(
  (name) => `backup/${name}`,
);

export function repositoryOf({ name, guest }: Settings, { s3, password }: RepositorySettings): RepositoryAccess {
  return { bucket: bucketOf(s3, name, guest.trustedCas), password };
}

export function resticRelease({ mirror = RELEASES }: RepositorySettings): Variables {
  return { RESTIC_URL: `${mirror.replace(/\/$/, "")}/v${RESTIC_VERSION}`, RESTIC_VERSION };
}

/** What it takes to reach one repository, from a server and from a pod. */
export function repositoryVariables(settings: Settings, source: RepositorySettings): Variables {
  const { bucket, password } = repositoryOf(settings, source);
  const proxy = proxyOf(settings);
  const environment = {
    RESTIC_REPOSITORY: locationOf(bucket),
    RESTIC_PASSWORD: password,
    AWS_ACCESS_KEY_ID: bucket.accessKey,
    AWS_SECRET_ACCESS_KEY: bucket.secretKey,
    ...(bucket.region && { AWS_DEFAULT_REGION: bucket.region }),
    ...(proxy && proxyEnvironment(proxy)),
  };
  return {
    ...resticRelease(source),
    RESTIC_ENVIRONMENT: Object.entries(environment).map((pair) => pair.join("=")),
    RESTIC_SECRETS: [password, bucket.secretKey, ...proxySecrets(settings)],
    RESTIC_IMAGE: source.image,
    TRUSTED_CAS: bucket.cas.join(""),
    KUBELET_FOLDER: kubeletFolders(settings)[0]!,
    CLUSTER_NAME: settings.name,
    BACKUP_FORMAT,
    READY_TIMEOUT: settings.timeouts.ready,
  };
}

/** The most exact pattern first. */
export function claimRules({ claims }: BackupSettings): { regex: string; rule: ClaimRule | false }[] {
  const exactness = (pattern: string): number => (pattern.includes("*") ? pattern.replaceAll("*", "").length : 999);
  return Object.entries(claims)
    .sort(([one], [other]) => exactness(other) - exactness(one))
    .map(([pattern, rule]) => ({ regex: `^${pattern.replaceAll(".", "[.]").replaceAll("*", ".*")}$`, rule }));
}

function backupVariables(settings: Settings, backup: BackupSettings): Variables {
  const { hours, ...periods } = backup.keep;
  const daysBetweenRuns = Math.max(1, longestPause(backup.schedule) / 86_400_000);
  return {
    ...repositoryVariables(settings, backup),
    CLAIM_RULES: JSON.stringify(claimRules(backup)),
    MAX_PAUSE: backup.maxPause,
    KEEP: [
      "--keep-last=1",
      ...(hours > 0 ? [`--keep-within=${hours}h`] : []),
      ...Object.entries(periods).map(([period, count]) => `--keep-${period}=${count}`),
    ],
    CHECK_PARTS: Math.max(1, Math.floor(CHECK_DAYS / daysBetweenRuns)),
    PING: backup.ping ?? "",
  };
}

type WithScripts = Pick<Distribution, "scripts">;

function programFor({ scripts }: WithScripts, lastLine: string): string {
  const libraries = ["shell/step", scripts.admin, ...BACKUP_LIBRARIES];
  const variables = assignments({ NODE: "backup", SECRETS: [], MOVER: partsOf("backup/mover").join("") });
  return `${bashProgram(libraries, lastLine)}${variables}`;
}

/** For a server, which has the settings of `backup` in a file. */
export function backupScript(distribution: WithScripts, step: string, variables: Variables = {}): string {
  const lastLine = `run_step ${step}`;
  const own = `[[ ! -e ${SETTINGS_FILE} ]] || source ${SETTINGS_FILE}\n`;
  return `${programFor(distribution, lastLine)}${own}${assignments(variables)}${lastLine}\n`;
}

/** What a recovery needs beside the data. Each backup stores it. */
export interface ClusterFacts {
  /** Of the stack. */
  clusterId: string;
  serverSecret: string;
  passwordSeed?: string;
  volumeOwner: number;
}

/** None without `backup`. They are in no object, so that no restored cluster or copy inherits them. */
export function backupFiles(settings: Settings, facts?: ClusterFacts): NodeFile[] {
  const { backup } = settings;
  if (!backup) return [];
  const variables = assignments({ ...backupVariables(settings, backup), FACTS: JSON.stringify(facts ?? {}) });
  const program = programFor(distributionOf(settings), "run_step back_up_on_schedule tidy_after_dead_run");
  const unit = (name: string, content: string): NodeFile => ({
    path: `/etc/systemd/system/kubestead-${name}`,
    mode: "0644",
    content,
  });
  const timer = (times: string[]): string => `[Timer]\n${times.join("\n")}\n[Install]\nWantedBy=timers.target\n`;
  const service = (description: string, step: string): string => `[Unit]
Description=${description}, set up by kubestead
[Service]
Type=oneshot
ExecStart=${PROGRAM} ${step}
TimeoutStartSec=${backup.timeout}
`;
  const times = calendarsOf(backup.schedule).map((calendar) => `OnCalendar=${calendar}`);
  return [
    { path: SETTINGS_FILE, mode: "0600", content: variables },
    { path: PROGRAM, mode: "0700", content: `${program}source ${SETTINGS_FILE}\nrun_step "$1"\n` },
    unit("backup.service", service("Backs up the cluster", "back_up_on_schedule")),
    unit("backup.timer", timer([...times, "Persistent=true"])),
    unit("backup-tidy.service", service("Starts the pods that a dead backup has stopped", "tidy_after_dead_run")),
    unit("backup-tidy.timer", timer(["OnCalendar=*:0/2"])),
  ];
}
