import { yaml } from "../../../cloudinit/yaml";
import { withoutPrefix } from "../../settings/addresses";
import { kubeletMaySet } from "../../settings/labels-and-taints";
import { proxyEnvironment, proxyOf } from "../../settings/proxy-environment";
import type { Settings } from "../../settings/schema";
import { API_PORT, type Member, type ServerCredentials } from "../contract";
import { OIDC_FOLDER, oidcFiles, oidcFlags } from "../oidc";
import { ENCRYPTION_FOLDER, encryptionFiles } from "./encryption";
import { bootstrapToken, certificateKey, partsOf } from "./tokens";

export const ROUTES = "routes";

const apiVersion = "kubeadm.k8s.io/v1beta4";
export const NODES_GROUP = "system:bootstrappers:kubeadm:default-node-token";
export const SERVERS_GROUP = "system:bootstrappers:kubestead:servers";

export function documents(...all: object[]): string {
  return all.map((one) => yaml(one)).join("---\n");
}

export function imageRepository({ kubernetes }: Settings): string {
  return kubernetes.imageRepository ?? "registry.k8s.io";
}

/** One key of `serverConfig` or `agentConfig`, as a list. */
export function optionList(options: Settings["kubernetes"]["serverConfig"], key: string): string[] {
  return [options[key] ?? []].flat().map(String);
}

export function flagsOf(options: Settings["kubernetes"]["serverConfig"], key: string): Flag[] {
  return optionList(options, key).map(flagIn);
}

interface Flag {
  name: string;
  value: string;
}

function flagIn(text: string): Flag {
  const [name = "", ...value] = text.replace(/^--/, "").split("=");
  return { name, value: value.length > 0 ? value.join("=") : "true" };
}

function apiServer(member: Member): object {
  const { settings } = member;
  const { apiHostname, serverConfig, oidc } = settings.kubernetes;
  const encryption = encryptionFiles(member).map(({ path }) => `encryption-provider-config=${path}`);
  const volume = (name: string, folder: string): object => {
    return { name, hostPath: folder, mountPath: folder, readOnly: true, pathType: "DirectoryOrCreate" };
  };
  const volumes = [
    ...oidcFiles(settings).map(() => volume("oidc", OIDC_FOLDER)),
    ...encryption.map(() => volume("encryption", ENCRYPTION_FOLDER)),
  ];
  // Only to reach the issuer, since whoever may read this pod sees its password.
  const proxy = oidc && proxyOf(settings);
  return {
    certSANs: ["127.0.0.1", ...(apiHostname ? [apiHostname] : []), ...optionList(serverConfig, "tls-san")],
    extraArgs: [...flagsOf(serverConfig, "kube-apiserver-arg"), ...[...oidcFlags(settings), ...encryption].map(flagIn)],
    extraVolumes: volumes.length > 0 ? volumes : undefined,
    extraEnvs: proxy && Object.entries(proxyEnvironment(proxy)).map(([name, value]) => ({ name, value })),
  };
}

/** Where workers reach the API, for the cluster's whole life. kubeadm finds a lone DHCP server's address itself. */
function endpoint({ settings, machine }: Member): string | undefined {
  const address = settings.kubernetes.apiAddress ?? machine.address;
  return address && `${withoutPrefix(address)}:${API_PORT}`;
}

function clusterConfiguration(member: Member): object {
  const { version, podCidr, serviceCidr, serverConfig } = member.settings.kubernetes;
  return {
    apiVersion,
    kind: "ClusterConfiguration",
    clusterName: member.settings.name,
    kubernetesVersion: version,
    imageRepository: imageRepository(member.settings),
    controlPlaneEndpoint: endpoint(member),
    networking: { podSubnet: podCidr, serviceSubnet: serviceCidr },
    apiServer: apiServer(member),
    controllerManager: { extraArgs: flagsOf(serverConfig, "kube-controller-manager-arg") },
    scheduler: { extraArgs: flagsOf(serverConfig, "kube-scheduler-arg") },
    etcd: { local: { extraArgs: flagsOf(serverConfig, "etcd-arg") } },
  };
}

function initConfiguration({ machine }: Member): object {
  return {
    apiVersion,
    kind: "InitConfiguration",
    localAPIEndpoint: { advertiseAddress: machine.address },
    nodeRegistration: { name: machine.name },
  };
}

/** What a live server is reconfigured from. Labels and taints are left out, since a change to it restarts the server. */
export function serverConfig(member: Member): string {
  return documents(initConfiguration(member), clusterConfiguration(member));
}

function nodeRegistration({ settings, machine }: Member): object {
  const labels = Object.entries(machine.settings.labels).filter(([key]) => kubeletMaySet(key));
  const flags = { "node-ip": machine.address, "node-labels": labels.map((pair) => pair.join("=")).join() };
  return {
    name: machine.role === "template" ? undefined : machine.name,
    criSocket: "unix:///run/containerd/containerd.sock",
    ignorePreflightErrors: settings.kubernetes.kubeadm?.ignorePreflightErrors,
    kubeletExtraArgs: Object.entries(flags).flatMap(([name, value]) => (value ? { name, value } : [])),
    // Even an empty list keeps kubeadm from tainting a server.
    taints: machine.settings.taints.map((taint) => {
      const [pair = "", effect] = taint.split(":");
      const [key, value] = pair.split("=");
      return { key, value, effect };
    }),
  };
}

/** For `kubeadm init` while there is no cluster yet, and for `kubeadm join` after that. */
export function firstStartConfig(member: Member): string {
  const { credentials, machine } = member;
  if (credentials.role === "worker") {
    const { endpoint, nodeToken } = credentials;
    return documents(joinConfiguration(member, { apiServerEndpoint: hostAndPort(endpoint), ...partsOf(nodeToken) }));
  }
  if (!credentials.nodeToken) return firstServerConfig(member, credentials);
  const discovery = {
    apiServerEndpoint: endpoint(member),
    caCertHashes: partsOf(credentials.nodeToken).caCertHashes,
    token: bootstrapToken(credentials.serverSecret),
  };
  const controlPlane = {
    localAPIEndpoint: { advertiseAddress: machine.address },
    certificateKey: certificateKey(credentials.serverSecret),
  };
  return documents({ ...joinConfiguration(member, discovery), controlPlane });
}

function hostAndPort(url: string): string {
  return url.replace("https://", "");
}

function joinConfiguration(member: Member, bootstrapToken: object): object {
  return {
    apiVersion,
    kind: "JoinConfiguration",
    discovery: { bootstrapToken },
    nodeRegistration: nodeRegistration(member),
    timeouts: { discovery: `${member.settings.timeouts.ready}s` },
  };
}

function firstServerConfig(member: Member, { serverSecret }: ServerCredentials): string {
  const init = {
    ...initConfiguration(member),
    nodeRegistration: nodeRegistration(member),
    certificateKey: certificateKey(serverSecret),
    bootstrapTokens: [{ token: bootstrapToken(serverSecret), ttl: "0s", groups: [NODES_GROUP, SERVERS_GROUP] }],
  };
  const kubeProxy = {
    ...member.settings.kubernetes.kubeadm?.kubeProxy,
    apiVersion: "kubeproxy.config.k8s.io/v1alpha1",
    kind: "KubeProxyConfiguration",
  };
  return documents(init, clusterConfiguration(member), kubeProxy);
}

export function podNetwork({ kubernetes }: Settings): string {
  return kubernetes.kubeadm?.podNetwork ?? ROUTES;
}
