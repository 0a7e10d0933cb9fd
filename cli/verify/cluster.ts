// The checks that only read.
import { API_PORT } from "../../components/distribution/contract";
import { longestPause } from "../../components/settings/schedule";
import { isReady, type KubeNode } from "../kube";
import type { Deployed } from "./deployed";
import { fail, NEEDS_A_RUN, ok, type Verdict, warn } from "./verdict";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

export async function reachable({ kube }: Deployed): Promise<Verdict> {
  await kube.send("GET", "/readyz");
  const version = await kube.get<{ gitVersion: string }>("/version");
  return version ? ok(`${kube.endpoint} runs ${version.gitVersion}`) : fail(`${kube.endpoint} is no Kubernetes API`);
}

/** Clones come and go, and lag behind an upgrade, so a fault of theirs is only a warning. So is a node that is away. */
export async function nodes({ kube, summary: { release: wanted }, nodes: fixed, away }: Deployed): Promise<Verdict> {
  const { items } = (await kube.get<{ items: KubeNode[] }>("/api/v1/nodes"))!;
  const faultsOf = (name: string): string[] => {
    const node = items.find(({ metadata }) => metadata.name === name);
    if (away.includes(name)) return [`${name} is away`];
    if (!node) return [`${name} is missing`];
    if (!isReady(node)) return [`${name} is not Ready`];
    const version = node.status?.nodeInfo?.kubeletVersion;
    return version === wanted ? [] : [`${name} runs ${version}, not ${wanted}`];
  };
  const ofFixed = fixed.flatMap(({ name }) => (away.includes(name) ? [] : faultsOf(name)));
  if (ofFixed.length > 0) return fail(ofFixed.join("; "));
  const ofClones = items.flatMap(({ metadata }) => faultsOf(metadata.name));
  return ofClones.length > 0 ? warn(ofClones.join("; ")) : ok(`${items.length} Ready at ${wanted}`);
}

export async function reboots({ observe }: Deployed): Promise<Verdict> {
  if (!observe) return NEEDS_A_RUN;
  const { nodes: seen } = await observe();
  const waiting = seen.filter(({ report }) => report?.asksForReboot).map(({ node }) => node.name);
  const silent = seen.filter(({ report, condition }) => !report && condition !== "away").map(({ node }) => node.name);
  const findings = [
    ...(waiting.length > 0 ? [`waiting for a reboot: ${waiting.join(", ")}; give maintenance.patch a new value`] : []),
    ...(silent.length > 0 ? [`could not be asked: ${silent.join(", ")}`] : []),
  ];
  return findings.length > 0 ? warn(findings.join("; ")) : ok("no node waits for one");
}

/** Each API server reads from the member beside it, and that read needs a quorum. */
export async function etcd({ kube, nodes: fixed, away }: Deployed): Promise<Verdict> {
  const members = fixed.filter(({ role }) => role === "server");
  const servers = members.filter(({ name }) => !away.includes(name));
  const answers = await Promise.all(
    servers.map(({ name, address }) =>
      kube.send("GET", `https://${address}:${API_PORT}/readyz/etcd`).then(
        (answer) => (answer === "ok" ? [] : [`${name} reports nothing on etcd`]),
        ({ message }: Error) => [`${name}: ${message}`],
      ),
    ),
  );
  const faults = answers.flat();
  if (faults.length > 0) return fail(faults.join("; "));
  return (servers.length < members.length ? warn : ok)(`${servers.length} of ${members.length} members healthy`);
}

/** Runs after `etcd`, which has shown each server's certificate. */
export function certificates({ kube }: Deployed): Verdict {
  const expiries = [...kube.certificates].map(([name, { validTo }]) => [name, Date.parse(validTo)] as const);
  const [holder, expiry] = expiries.reduce((one, other) => (other[1] < one[1] ? other : one));
  const days = Math.floor((expiry - Date.now()) / DAY);
  const detail = `the first to expire, that of ${holder}, has ${days} days left`;
  return days >= 120 ? ok(detail) : (days >= 30 ? warn : fail)(`${detail}; run \`pulumi up\` to renew it`);
}

export async function snapshot({ kube, summary, snapshots }: Deployed): Promise<Verdict> {
  if (!snapshots) return NEEDS_A_RUN;
  const { schedule, hasBucket: s3 } = summary.backup!;
  // After a failed upload, the copy on the server's disk is still there.
  const taken = (await snapshots()).flatMap(({ node, createdAt }) => (s3 && node ? [] : Date.parse(createdAt)));
  const place = s3 ? " in the S3 bucket" : "";
  const isOverdue = (since: number): boolean => Date.now() - since > longestPause(schedule) + HOUR;
  const ago = (time: number): string => `${((Date.now() - time) / HOUR).toFixed(1)} hours`;
  const remedy = `the schedule is "${schedule}"; see \`kubestead logs\` of a server`;
  if (taken.length > 0) {
    const last = Math.max(...taken);
    const age = `the last${place} is ${ago(last)} old`;
    return isOverdue(last) ? fail(`${age}, and ${remedy}`) : ok(age);
  }
  const { metadata } = (await kube.get<Pick<KubeNode, "metadata">>("/api/v1/namespaces/kube-system"))!;
  const born = Date.parse(metadata.creationTimestamp);
  return isOverdue(born)
    ? fail(`there is none${place}, and ${remedy}`)
    : warn(`none${place} yet; the cluster is ${ago(born)} old`);
}
