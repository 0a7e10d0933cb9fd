// Never run: types.test.ts compiles it. A line marked as an error must not compile, and every other must.
import { ClusterComponent, ControlPlane, stackConfig, WorkerTemplate } from "../../../components";

const shared = { proxmox: { endpoint: "pve", hosts: ["pve"] }, image: { template: 9000 } };

// @ts-expect-error A section is misspelt.
new ClusterComponent("c", { ...shared, wrokers: {} });
// @ts-expect-error A key is misspelt.
new ClusterComponent("c", { ...shared, controlPlane: { memroy: "4G" } });
// @ts-expect-error There is no such distribution.
new ClusterComponent("c", { ...shared, kubernetes: { distribution: "k0s" } });
// @ts-expect-error Only a whole cluster has add-ons.
new ControlPlane("c", { ...shared, manifests: [] });

new ClusterComponent("c", { ...shared, kubernetes: { distribution: "kubeadm" }, workers: { a: { count: 2 } } });
new ClusterComponent("c", { ...stackConfig(), name: "blue" });
const servers = new ControlPlane("c", { ...shared, controlPlane: {} });
new WorkerTemplate("c", {
  ...shared,
  kubernetes: { join: { endpoint: servers.apiEndpoint, token: servers.nodeToken } },
});
