// What tests ask of a cluster that is up.
import type { Lab } from "./lab";
import type { Vm } from "./proxmox";
import type { Result } from "./stack";

export interface ClusterOutputs {
  kubeconfig: string;
  nodeToken: string;
  serverToken: string;
  sshPrivateKey: string;
  apiEndpoint: string;
  ansibleInventory: string;
  nodes: { name: string; role: string; address: string; host: string; id: number }[];
}

export interface KubeNode {
  metadata: { name: string; uid: string; labels: Record<string, string> };
  spec: { unschedulable?: boolean; taints?: { key: string; value?: string; effect: string }[] };
  status: { conditions: { type: string; status: string }[]; nodeInfo: { kubeletVersion: string; bootID: string } };
}

export function isReady(node: KubeNode): boolean {
  return node.status.conditions.some(({ type, status }) => type === "Ready" && status === "True");
}

export async function kubeNodes(lab: Lab, kubeconfig: string): Promise<KubeNode[]> {
  const { code, stdout, stderr } = await lab.kubectl(kubeconfig, "get", "nodes", "--output=json");
  if (code !== 0) throw new Error(stderr);
  return (JSON.parse(stdout) as { items: KubeNode[] }).items;
}

/** Their names, sorted. */
export async function readyNodes(lab: Lab, kubeconfig: string): Promise<string[]> {
  return (await kubeNodes(lab, kubeconfig)).filter(isReady).map(({ metadata }) => metadata.name);
}

/** Runs a command on the VM's console. It has to succeed. */
export async function inGuest(vm: Vm, command: string): Promise<string> {
  if (!vm.guest) throw new Error(`${vm.name} is off`);
  const { code, stdout, stderr } = await vm.guest.exec(command);
  if (code !== 0) throw new Error(`${vm.name}: \`${command}\` ended with ${code}: ${stdout}${stderr}`);
  return stdout;
}

/** The address that the guest itself has on its one network card. */
export async function addressOf(vm: Vm): Promise<string | undefined> {
  return (await vm.guest?.interfaces())?.find(({ name }) => name === "eth0")?.addresses[0]?.address;
}

/** One line for each change that a run made, to a type that ends as given. */
export function changesIn({ changes }: Result, type = ""): string[] {
  return changes
    .filter((step) => step.type.endsWith(type))
    .map(({ op, name, diffs }) => `${op} ${name}${op === "update" ? ` (${diffs.join(", ")})` : ""}`);
}
