import { yaml } from "../../../cloudinit/yaml";
import { withoutPrefix } from "../../settings/addresses";
import { disabledParts, S3_SECRET } from "../../settings/kubernetes";
import { kubeletMaySet } from "../../settings/labels-and-taints";
import type { ControlPlaneSettings } from "../../settings/machines";
import { bareMirrors } from "../../settings/mirrors";
import type { PlannedMachine } from "../../settings/plan";
import type { Settings } from "../../settings/schema";
import { hasBucket } from "../../settings/summary";
import type { Variables } from "../../shell/variables";
import { type Birth, type Distribution, type Member, type NodeFile, SERVER_LABEL } from "../contract";
import { oidcFiles, oidcFlags } from "../oidc";
import { proxyDropIns } from "../proxy";
import { registriesOf } from "../registries";
import { hasOwnEncryption } from "../rules";
import { k3sChangeRules, k3sRules } from "./rules";

const RELEASES = "https://github.com/k3s-io/k3s/releases/download";

type Config = Record<string, unknown>;

export const k3s: Distribution = {
  scripts: {
    node: "distribution/k3s/node",
    admin: "distribution/k3s/admin",
    server: "distribution/k3s/restore",
    rotation: "distribution/k3s/rotation",
  },
  rules: k3sRules,
  serverLabels: { [SERVER_LABEL]: "true" },
  helmController: () => "",
  changeRules: k3sChangeRules,
  release,
  downloadVariables: (settings) => ({
    RELEASE_URL: `${settings.kubernetes.mirror ?? RELEASES}/${encodeURIComponent(release(settings))}`,
  }),
  memberVariables,
  files,
  dropIns,
  pendingFixes,
  withAgentSecret: (nodeToken, agentSecret) => signed(nodeToken, "node", agentSecret),
  serverToken: (nodeToken, serverSecret) => signed(nodeToken, "server", serverSecret),
};

function release({ kubernetes: { version = "" } }: Settings): string {
  return version.includes("+") ? version : `${version}+k3s1`;
}

/** A full token opens with the CA's hash, so whoever joins with it knows the server is ours. */
function signed(fullToken: string, user: "node" | "server", secret: string): string {
  return `${fullToken.split("::")[0]}::${user}:${secret}`;
}

function configText(config: Config): string {
  const given = Object.entries(config).filter(([, value]) => !(Array.isArray(value) && value.length === 0));
  return yaml(Object.fromEntries(given), { sortKeys: true });
}

function files(member: Member): NodeFile[] {
  const isServer = member.credentials.role === "server";
  return [
    { path: "/etc/rancher/k3s/config.yaml", mode: "0600", content: configText(config(member)) },
    { path: "/etc/rancher/k3s/registries.yaml", mode: "0600", content: configText(registriesOf(member)) },
    { path: `/etc/systemd/system/${isServer ? "k3s" : "k3s-agent"}.service`, mode: "0644", content: unit(isServer) },
    ...(isServer ? oidcFiles(member.settings) : []),
  ];
}

function dropIns({ settings, machine: { role }, birth }: Pick<Member, "settings" | "machine" | "birth">): NodeFile[] {
  const service = role === "server" ? "k3s" : "k3s-agent";
  const ofUnit = { path: `/etc/systemd/system/${service}.service.d/10-kubestead.conf`, mode: "0644" };
  const ofConfig = { path: "/etc/rancher/k3s/config.yaml.d/20-kubestead.yaml", mode: "0600" };
  return [
    { ...ofUnit, content: unitDropIn(service) },
    ...(role === "server"
      ? [{ ...ofConfig, content: configText({ ...bucketConfig(settings), ...ownSnapshots(settings, birth) }) }]
      : []),
    ...proxyDropIns(settings, [service]),
  ];
}

function bucketConfig({ controlPlane, kubernetes: { serverConfig } }: Settings): Config {
  const { backup, count } = controlPlane!;
  // k3s reads the Secret only when S3 is on.
  if (!backup.s3) return S3_SECRET in serverConfig ? { "etcd-s3": true } : {};
  // The bucket's limit counts the snapshots of all servers together, and some releases leave it at 5.
  return "etcd-s3-retention" in serverConfig ? {} : { "etcd-s3-retention": backup.retention * count };
}

/** k3s prunes whatever in the folder has a name that opens like its own snapshots'. */
function ownSnapshots(settings: Settings, { clusterId, hasOwnFolder }: Birth): Config {
  if (!hasBucket(settings)) return {};
  const name = String(settings.kubernetes.serverConfig["etcd-snapshot-name"] ?? "scheduled");
  const hasDefaultFolder = hasOwnFolder && lacksFolder(settings);
  return { "etcd-snapshot-name": `${name}-${clusterId}`, ...(hasDefaultFolder && { "etcd-s3-folder": settings.name }) };
}

function lacksFolder({ controlPlane }: Settings): boolean {
  const { s3 } = controlPlane?.backup ?? {};
  return s3 !== undefined && s3.folder === undefined;
}

/** Unless the user has said whether, or has a way of their own. */
function mayEncrypt({ kubernetes: { serverConfig } }: Settings): boolean {
  return !("secrets-encryption" in serverConfig) && !hasOwnEncryption(serverConfig);
}

function pendingFixes(settings: Settings, { role }: PlannedMachine): string[] {
  const bucket = role === "server" ? bucketConfig(settings) : {};
  return [
    ...bareMirrors(settings).map((name) => `the mirror ${name}`),
    ...(bucket["etcd-s3"] ? ["snapshots in S3"] : []),
    ...(bucket["etcd-s3-retention"] ? ["the bucket's retention"] : []),
  ];
}

function config({ settings, machine, credentials }: Member): Config {
  const { kubernetes, controlPlane } = settings;
  const identity = machine.role === "template" ? {} : { "node-name": machine.name, "node-ip": machine.address };
  if (credentials.role === "worker") {
    return { ...kubernetes.agentConfig, ...identity, server: credentials.endpoint, token: credentials.nodeToken };
  }
  const { apiAddress, apiHostname, serverConfig } = kubernetes;
  return {
    ...serverConfig,
    ...(settings.loadBalancer && { disable: [...new Set([...disabledParts(kubernetes), "servicelb"])] }),
    ...(kubernetes.oidc && {
      "kube-apiserver-arg": [serverConfig["kube-apiserver-arg"] ?? [], oidcFlags(settings)].flat(),
    }),
    ...identity,
    ...backupConfig(controlPlane!.backup),
    token: credentials.serverSecret,
    "agent-token": credentials.agentSecret,
    "cluster-cidr": kubernetes.podCidr,
    "service-cidr": kubernetes.serviceCidr,
    "tls-san": [apiAddress && withoutPrefix(apiAddress), apiHostname, serverConfig["tls-san"]].flat().filter(Boolean),
  };
}

function backupConfig({ schedule, retention, s3 }: ControlPlaneSettings["backup"]): Config {
  return {
    "etcd-snapshot-schedule-cron": schedule,
    "etcd-snapshot-retention": retention,
    ...(s3 && {
      "etcd-s3": true,
      "etcd-s3-endpoint": s3.endpoint?.replace(/^https?:\/\/|\/$/g, ""),
      "etcd-s3-insecure": s3.endpoint?.startsWith("http://") || undefined,
      "etcd-s3-bucket": s3.bucket,
      "etcd-s3-region": s3.region,
      "etcd-s3-folder": s3.folder,
      "etcd-s3-access-key": s3.accessKey,
      "etcd-s3-secret-key": s3.secretKey,
    }),
  };
}

function memberVariables({ settings, machine, credentials, password }: Member): Variables {
  const { labels, taints } = machine.settings;
  const { nodeToken } = credentials;
  // Labels and taints are here only so that the Node has them from the start: k3s would put a label back at every start.
  const atFirstStart = {
    "node-label": Object.entries(labels).flatMap(([key, value]) => (kubeletMaySet(key) ? `${key}=${value}` : [])),
    "node-taint": taints,
    token:
      credentials.role === "server" && nodeToken ? signed(nodeToken, "server", credentials.serverSecret) : undefined,
  };
  return {
    NODE_PASSWORD: password ?? "",
    FIRST_START_CONFIG: configText(atFirstStart),
    ...(credentials.role === "server" && {
      ROTATES_SERVER_TOKEN: Number(settings.rotate.serverToken > 0),
      CLIENT_CA: credentials.clientCa?.certificate ?? "",
      CLIENT_CA_KEY: credentials.clientCa?.key ?? "",
      ENCRYPTION_CONFIG: mayEncrypt(settings) ? configText({ "secrets-encryption": true }) : "",
    }),
  };
}

function unit(isServer: boolean): string {
  // A server that was removed from etcd leaves a tombstone; started again, it would wipe its data and rejoin.
  return `[Unit]
Description=Kubernetes node, set up by kubestead
After=network-online.target
Wants=network-online.target
StartLimitIntervalSec=0

[Service]
Type=notify
ExecCondition=/usr/bin/test ! -e /var/lib/rancher/k3s/server/db/etcd/tombstone
ExecStartPre=-/sbin/modprobe --all overlay br_netfilter
ExecStart=/usr/local/bin/k3s ${isServer ? "server" : "agent"}
Restart=always
RestartSec=5
TimeoutStartSec=infinity
KillMode=process
Delegate=yes
TasksMax=infinity
LimitNOFILE=1048576

[Install]
WantedBy=multi-user.target
`;
}

function unitDropIn(service: string): string {
  // A new agent token changes this file but not etcd's copy, and k3s refuses to start with a file that is newer.
  // Without the file it takes etcd's, and applies the configured tokens to that.
  const passwords = "ExecStartPre=/bin/rm -f /var/lib/rancher/k3s/server/cred/passwd\n";
  return `[Service]
EnvironmentFile=-/etc/default/${service}
EnvironmentFile=-/etc/sysconfig/${service}
EnvironmentFile=-/etc/systemd/system/${service}.service.env
LimitNPROC=infinity
${service === "k3s" ? passwords : ""}`;
}
