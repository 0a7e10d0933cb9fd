import { distributionOf } from "../../components/distribution";
import { type Access, accessTo } from "../../components/hypervisor/proxmox/api/client";
import type { RolloutState } from "../../components/providers/rollout";
import type { BackupProfile, Profile } from "../../components/resources/profile";
import { type Summary, summaryOf } from "../../components/settings/summary";
import { Kube } from "../kube";
import { observeNodes } from "../observe";
import { readStack, type StackFlags, stackName } from "../pulumi";
import { findSnapshots, type Snapshot } from "../snapshot";
import { configuredSettings } from "../stack-settings";
import { findCluster, type StoredNode } from "../stored-cluster";
import { UsageError } from "../usage-error";

export interface Deployed {
  summary: Summary;
  /** Absent with libvirt. */
  access?: Access;
  kube: Pick<Kube, "endpoint" | "get" | "send" | "certificates">;
  nodes: Pick<StoredNode, "name" | "role" | "address">[];
  /** The names of those whose host is out of service. */
  away: string[];
  template?: { name: string; id: number };
  backup?: BackupProfile;
  https?: Profile["https"];
  snapshots?: () => Promise<Snapshot[]>;
  /** Absent until this release has run the stack. */
  rollout?: RolloutState;
  /** Absent then too. All checks share one look. */
  observe?: () => ReturnType<typeof observeNodes>;
}

interface Outputs {
  kubeconfig?: string;
  nodes?: Deployed["nodes"];
  workerTemplate?: Deployed["template"];
}

/** Undefined for a program of the user's own. */
async function configured(stack: string): Promise<Pick<Deployed, "summary" | "access"> | undefined> {
  const settings = await configuredSettings(stack);
  if (!settings) return undefined;
  const summary = summaryOf(settings, distributionOf(settings).release(settings));
  return { summary, access: settings.proxmox && accessTo(settings.proxmox) };
}

/** Where state has no profile, the stack file and the outputs stand in for it. */
export async function readDeployed(flags: StackFlags): Promise<Deployed> {
  const stack = await stackName(flags);
  const [stored, outputs, fromConfig] = await Promise.all([
    findCluster(stack, flags.cluster),
    readStack<Outputs>(stack, "stack", "output", "--json"),
    configured(stack),
  ]);
  const kubeconfig = stored?.kubeconfig ?? outputs.kubeconfig;
  const settings = fromConfig ?? (stored && { summary: stored.summary, access: stored.access.proxmox });
  if (!kubeconfig || !settings)
    throw new UsageError(`${stack} has no kubeconfig output: run \`pulumi up\`, with controlPlane set.`);
  const rollout = stored?.rollout;
  const { members = [], wanted } = rollout ?? {};
  let look: ReturnType<typeof observeNodes> | undefined;
  return {
    ...settings,
    kube: new Kube(kubeconfig),
    nodes: stored?.nodes ?? outputs.nodes ?? [],
    away: members.filter(({ host }) => wanted!.awayHosts.includes(host)).map(({ name }) => name),
    template: stored?.template ?? outputs.workerTemplate,
    backup: stored?.backup,
    https: stored?.https,
    snapshots: stored && (async () => (await findSnapshots(stored)).snapshots),
    rollout,
    observe: rollout && (() => (look ??= observeNodes(rollout))),
  };
}
