export { kubestead } from "./command";
export { coreosPrivateKey, type Guest } from "./guests";
export { startLab, versions, withLab, type Lab, type Login } from "./lab";
export type { Mirror } from "./mirror";
export { projectRoot, releasedProject, scratchDirectory } from "./paths";
export { run, waitFor } from "./process";
export type { Proxmox, ProxmoxOptions, Vm } from "./proxmox";
export { Stack, type Result, type StackOptions, type Step } from "./stack";
