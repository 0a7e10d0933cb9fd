import { local } from "@pulumi/command";
import { ClusterComponent, stackConfig } from "kubestead";

const cluster = new ClusterComponent("home", stackConfig());

// The kubeconfig is known only once the servers are Ready, so whatever takes it waits for them.
const namespace = new local.Command("apps", {
  stdin: cluster.kubeconfig,
  create: `
    export KUBECONFIG=$(mktemp); trap 'rm "$KUBECONFIG"' EXIT; cat >"$KUBECONFIG"
    kubectl create namespace apps --dry-run=client --output=yaml | kubectl apply --filename=- --output=name`,
});

export const kubeconfig = cluster.kubeconfig;
export const created = namespace.stdout;
