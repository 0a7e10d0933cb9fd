import type { Settings } from "../../settings/schema";
import { bashScript } from "../../shell/script";
import type { Variables } from "../../shell/variables";
import { type Distribution, type Member, type NodeFile, SERVER_LABEL, type ServerCredentials } from "../contract";
import { oidcFiles } from "../oidc";
import { proxyDropIns } from "../proxy";
import { documents, firstStartConfig, flagsOf, podNetwork, ROUTES, serverConfig } from "./config";
import { containerdFiles } from "./containerd";
import { encryptionFiles } from "./encryption";
import { helmController } from "./helm-controller";
import { clusterObjects } from "./objects";
import { kubeadmChangeRules, kubeadmRules } from "./rules";
import { bootstrapToken, certificateKey, encryptionKey, partsOf, withToken } from "./tokens";

const RELEASES = "https://dl.k8s.io/release";
const OWN_FOLDER = "/etc/kubernetes/kubestead";

export const kubeadm: Distribution = {
  scripts: {
    node: "distribution/kubeadm/node",
    admin: "distribution/kubeadm/admin",
    server: "distribution/kubeadm/server",
  },
  rules: kubeadmRules,
  serverLabels: { [SERVER_LABEL]: "" },
  helmController,
  changeRules: kubeadmChangeRules,
  release,
  downloadVariables: (settings) => ({ RELEASE_URL: `${settings.kubernetes.mirror ?? RELEASES}/${release(settings)}` }),
  memberVariables,
  files,
  dropIns: ({ settings }) => proxyDropIns(settings, ["containerd", "kubelet"]),
  pendingFixes: () => [],
  withAgentSecret: (nodeToken, agentSecret) => withToken(nodeToken, bootstrapToken(agentSecret)),
  serverToken: (nodeToken, secret) => `${withToken(nodeToken, bootstrapToken(secret))}::${certificateKey(secret)}`,
};

function release({ kubernetes: { version = "" } }: Settings): string {
  return version;
}

function memberVariables(member: Member): Variables {
  const { settings, credentials } = member;
  const ignored = settings.kubernetes.kubeadm?.ignorePreflightErrors ?? [];
  const common = {
    FIRST_START_CONFIG: firstStartConfig(member),
    // That check wants room for a pod while this node is drained, and the cluster's health was checked before.
    IGNORED_CHECKS: ["CreateJob", ...ignored].join(),
  };
  if (credentials.role === "worker") {
    const { token } = partsOf(credentials.nodeToken);
    return { ...common, WORKER_TOKEN: token, DERIVED_SECRETS: [secretHalf(token)] };
  }
  const { serverSecret, agentSecret } = credentials;
  return {
    ...common,
    DERIVED_SECRETS: [
      certificateKey(serverSecret),
      encryptionKey(serverSecret),
      ...[serverSecret, agentSecret].map(bootstrapToken).map(secretHalf),
    ],
    WORKER_TOKEN: bootstrapToken(agentSecret),
    POD_NETWORK: [ROUTES, "none"].includes(podNetwork(settings)) ? "" : podNetwork(settings),
  };
}

function secretHalf(token: string): string {
  return token.slice(token.indexOf(".") + 1);
}

function files(member: Member): NodeFile[] {
  const { settings, credentials } = member;
  const kubelet = {
    ...settings.kubernetes.kubeadm?.kubelet,
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
  };
  return [
    file("/etc/modules-load.d/kubestead.conf", "overlay\nbr_netfilter\n"),
    file("/etc/sysctl.d/90-kubestead.conf", "net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\n"),
    ...containerdFiles(member),
    file("/etc/kubernetes/kubelet.conf.d/50-kubestead.conf", documents(kubelet), "0600"),
    file("/etc/systemd/system/kubelet.service", kubeletUnit(member)),
    program("kubestead-routes", "distribution/kubeadm/routes", "keep_routes"),
    file("/etc/systemd/system/kubestead-routes.service", ROUTES_UNIT),
    ...(credentials.role === "server" ? serverFiles(member, credentials) : []),
  ];
}

function serverFiles(member: Member, credentials: ServerCredentials): NodeFile[] {
  const { schedule, retention } = member.settings.controlPlane!.backup;
  return [
    file(`${OWN_FOLDER}/kubeadm.yaml`, serverConfig(member), "0600"),
    file(`${OWN_FOLDER}/objects.yaml`, clusterObjects(member.settings, credentials), "0600"),
    program("kubestead-snapshot", "distribution/kubeadm/admin", `take_scheduled_snapshot ${retention}`),
    file("/etc/cron.d/kubestead-snapshot", `${schedule} root /usr/local/sbin/kubestead-snapshot\n`),
    ...oidcFiles(member.settings),
    ...encryptionFiles(member),
  ];
}

function file(path: string, content: string, mode = "0644"): NodeFile {
  return { path, mode, content };
}

function program(name: string, library: string, call: string): NodeFile {
  return file(`/usr/local/sbin/${name}`, bashScript([library], {}, `set -euo pipefail; ${call}`), "0755");
}

/** systemd reads C escapes inside quotes, and expands `$` and `%` unless they are doubled. */
function unitWord(text: string): string {
  return JSON.stringify(text).replace(/[$%]/g, "$&$&");
}

function kubeletUnit({ settings: { kubernetes }, credentials }: Member): string {
  const options = credentials.role === "server" ? kubernetes.serverConfig : kubernetes.agentConfig;
  const command = [
    "/usr/local/bin/kubelet",
    "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf",
    "--kubeconfig=/etc/kubernetes/kubelet.conf",
    "--config=/var/lib/kubelet/config.yaml",
    "--config-dir=/etc/kubernetes/kubelet.conf.d",
    "$KUBELET_KUBEADM_ARGS",
    ...flagsOf(options, "kubelet-arg").map(({ name, value }) => unitWord(`--${name}=${value}`)),
  ];
  return `[Unit]
Description=Kubernetes node, set up by kubestead
After=network-online.target containerd.service
Wants=network-online.target containerd.service
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=${command.join(" ")}
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
`;
}

// systemd-networkd drops routes that are not its own when it restarts, so this restarts with it.
const ROUTES_UNIT = `[Unit]
Description=Routes to the pods of other nodes, set up by kubestead
After=kubelet.service systemd-networkd.service
PartOf=systemd-networkd.service

[Service]
Environment=HOME=/root
ExecStart=/usr/local/sbin/kubestead-routes
Restart=on-failure
RestartSec=5

[Install]
WantedBy=multi-user.target
`;
