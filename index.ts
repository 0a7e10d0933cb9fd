import { ClusterComponent, stackConfig } from "./components";

const cluster = new ClusterComponent("cluster", stackConfig());

// kubeconfig, the tokens and the SSH key are secret: read one with `pulumi stack output --show-secrets <name>`.
export = cluster.outputs;
