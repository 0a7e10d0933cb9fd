export { ClusterComponent } from "./cluster";
export { ControlPlane, type ControlPlaneArgs } from "./control-plane";
export type { NodeInfo } from "./node";
export { stackConfig } from "./read-settings";
export type { ClusterArgs } from "./settings/schema";
export { WorkerPool } from "./worker-pool";
export { type TemplateInfo, WorkerTemplate, type WorkerTemplateArgs } from "./worker-template";
