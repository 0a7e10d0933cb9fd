import { ClusterComponent, stackConfig } from "./components";

const cluster = new ClusterComponent("cluster", stackConfig());

// These four are secret: read one with `pulumi stack output --show-secrets <name>`.
export const kubeconfig = cluster.kubeconfig;
export const nodeToken = cluster.nodeToken;
export const serverToken = cluster.serverToken;
export const sshPrivateKey = cluster.sshPrivateKey;

export const apiEndpoint = cluster.apiEndpoint;
export const nodes = cluster.nodes;
export const workerTemplate = cluster.workerTemplate;
export const ansibleInventory = cluster.ansibleInventory;
export const plan = cluster.plan;

// Pulumi would warn every stack without sign-on of an output that is undefined.
if (cluster.oidcKubeconfig) Object.assign(module.exports as object, { oidcKubeconfig: cluster.oidcKubeconfig });
