import { withoutPrefix } from "../../settings/addresses";
import { type ChangeRule, fixed, ruled } from "../../settings/change-rule";
import { KNOWN_LATER } from "../../settings/fields";
import { KUBEADM_TOKEN } from "../../settings/join";
import { allMachines, planMachines } from "../../settings/plan";
import type { Problem } from "../../settings/problems";
import type { Settings } from "../../settings/schema";
import { parseVersion } from "../../settings/versions";
import { hasBootstrapChart, hasOwnEncryption, optionSections } from "../rules";
import { imageRepository, optionList, podNetwork, ROUTES } from "./config";

const OLDEST_MINOR = 33;

const OPTIONS = {
  serverConfig: [
    "kube-apiserver-arg",
    "kube-controller-manager-arg",
    "kube-scheduler-arg",
    "etcd-arg",
    "kubelet-arg",
    "tls-san",
  ],
  agentConfig: ["kubelet-arg"],
};

export function* kubeadmRules(settings: Settings): Iterable<Problem> {
  for (const rule of [releaseRules, optionRules, registryRules, serverRules, networkRules]) yield* rule(settings);
}

function* releaseRules({ kubernetes: { version, join } }: Settings): Iterable<Problem> {
  if (version?.includes("+")) {
    yield { path: "kubernetes.version", value: version, fix: `that is a k3s release; write ${version.split("+")[0]}` };
  } else if (version && parseVersion(version).minor < OLDEST_MINOR) {
    yield { path: "kubernetes.version", value: version, fix: `with kubeadm, use v1.${OLDEST_MINOR} or later` };
  }
  if (join && join.token !== KNOWN_LATER && !KUBEADM_TOKEN.test(join.token)) {
    const fix =
      "kubeadm needs the CA's hash too; write sha256:<hash>::<token>, " +
      "or set kubernetes.join to the line that `kubeadm token create --ttl 0 --print-join-command` prints";
    yield { path: "kubernetes.join.token", fix };
  }
}

function* optionRules(settings: Settings): Iterable<Problem> {
  for (const [section, options] of optionSections(settings)) {
    const known = section.endsWith("serverConfig") ? OPTIONS.serverConfig : OPTIONS.agentConfig;
    for (const key of Object.keys(options)) {
      const path = `${section}.${key}`;
      if (!known.includes(key)) yield { path, fix: `with kubeadm, the keys here are ${known.join(", ")}` };
      else if (key.endsWith("-arg") && !optionList(options, key).every(isFlag))
        yield { path, fix: "write each item as flag=value, on one line" };
    }
  }
}

function isFlag(text: string): boolean {
  return /^(--)?[a-z][\w-]*(=\P{Cc}*)?$/u.test(text);
}

function* registryRules(settings: Settings): Iterable<Problem> {
  const { registries } = settings.kubernetes;
  for (const [name, { rewrite }] of Object.entries(registries.mirrors)) {
    const path = `kubernetes.registries.mirrors.${name}`;
    if (rewrite)
      yield { path: `${path}.rewrite`, fix: "only k3s rewrites names; put the prefix in the endpoint's path" };
  }
}

function* serverRules({ kubernetes, controlPlane }: Settings): Iterable<Problem> {
  if (!controlPlane) return;
  const { restore, serverToken, backup, count, cores, sockets, memory } = controlPlane;
  const byHand = "it is for k3s's snapshots; with kubeadm, use backup and restoreFrom";
  if (restore) yield { path: "controlPlane.restore", fix: byHand };
  if (serverToken) yield { path: "controlPlane.serverToken", fix: byHand };
  if (backup.s3) {
    const fix = "with kubeadm, snapshots stay in /var/backups/etcd on each server; remove it, and copy them from there";
    yield { path: "controlPlane.backup.s3", fix };
  }
  if (/^@every|\?/.test(backup.schedule)) {
    const fix = "with kubeadm the system's cron runs it, which knows neither @every nor ?";
    yield { path: "controlPlane.backup.schedule", value: backup.schedule, fix };
  }
  if (count > 1 && !kubernetes.apiAddress) {
    const fix = "with kubeadm, several servers need it, and from the first `up` on; give a free address";
    yield { path: "kubernetes.apiAddress", fix };
  }

  const checks = (name: string): boolean => !kubernetes.kubeadm?.ignorePreflightErrors.includes(name);
  if (cores * sockets < 2 && checks("NumCPU"))
    yield { path: "controlPlane.cores", value: cores, fix: "kubeadm wants 2 or more on a server" };
  if (memory < 2048 && checks("Mem"))
    yield { path: "controlPlane.memory", value: memory, fix: "kubeadm wants 2G or more on a server" };
}

function* networkRules(settings: Settings): Iterable<Problem> {
  const { controlPlane, kubernetes, proxmox } = settings;
  if (kubernetes.join) {
    for (const key of ["podNetwork", "kubeProxy"] as const) {
      if (kubernetes.kubeadm?.[key] === undefined) continue;
      yield { path: `kubernetes.kubeadm.${key}`, fix: "the cluster that kubernetes.join names has its own; remove it" };
    }
  }
  if (controlPlane && podNetwork(settings) === "none" && !hasBootstrapChart(settings)) {
    const fix = "no node will be Ready without one; bring it under charts, with bootstrap: true";
    yield { path: "kubernetes.kubeadm.podNetwork", value: "none", reads: ["charts"], warning: true, fix };
  }
  if (!controlPlane || podNetwork(settings) !== ROUTES) return;
  for (const { path, settings: machine } of allMachines(planMachines(settings))) {
    for (const key of ["vlan", "bridge"] as const) {
      if ((machine[key] ?? proxmox?.[key]) === (controlPlane[key] ?? proxmox?.[key])) continue;
      const fix = "the default pod network needs all nodes on one segment; or set kubernetes.kubeadm.podNetwork";
      // Two bridges may well be on one segment.
      const about = { path: `${path}.${key}`, value: machine[key], warning: key === "bridge" };
      yield { ...about, reads: [`controlPlane.${key}`, "kubernetes.kubeadm"], fix };
    }
  }
}

export function kubeadmChangeRules(settings: Settings): ChangeRule[] {
  const { kubernetes, controlPlane } = settings;
  if (!controlPlane) return [];
  return [
    fixed(
      "kubernetes.apiAddress",
      withoutPrefix(kubernetes.apiAddress ?? "unset"),
      "kubeadm writes it into every node as it joins; put it back",
    ),
    fixed(
      "kubernetes.imageRepository",
      imageRepository(settings),
      "it cannot change on a live cluster; put it back, and redirect it with kubernetes.registries.mirrors",
    ),
    fixed("kubernetes.serverConfig.etcd-arg", optionList(kubernetes.serverConfig, "etcd-arg").join(" ") || "unset"),
    ruled(
      "kubernetes.serverConfig.kube-apiserver-arg",
      hasOwnEncryption(kubernetes.serverConfig) ? "an encryption-provider-config" : "none",
      "encrypts",
      "the cluster's Secrets could no longer be read; put it back",
    ),
    fixed("kubernetes.kubeadm.podNetwork", podNetwork(settings)),
    fixed(
      "kubernetes.kubeadm.kubeProxy",
      JSON.stringify(kubernetes.kubeadm?.kubeProxy ?? {}),
      "it is read once; put it back, and edit the ConfigMap kube-proxy",
    ),
  ];
}

/** For the other distributions: settings that they would ignore. */
export function* kubeadmOnlyRules({ kubernetes }: Settings): Iterable<Problem> {
  const fix = "that is for kubeadm; set kubernetes.distribution to kubeadm, or remove it";
  const reads = ["kubernetes.distribution"];
  if (kubernetes.imageRepository) yield { path: "kubernetes.imageRepository", reads, fix };
  if (kubernetes.kubeadm) yield { path: "kubernetes.kubeadm", reads, fix };
  if (KUBEADM_TOKEN.test(kubernetes.join?.token ?? "")) yield { path: "kubernetes.join", reads, fix };
}
