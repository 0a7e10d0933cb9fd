import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import {
  type Access,
  callApi,
  type ListedVm,
  readConfig,
  readResources,
  runTask,
  vmPath,
} from "../../components/hypervisor/proxmox/api/client";
import { removeVm } from "../../components/hypervisor/proxmox/api/power";
import { isReady, type KubeNode } from "../kube";
import type { Deployed } from "./deployed";
import { fail, ok, skip, type Verdict } from "./verdict";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Clones the template, waits for the clone to be Ready, and removes it again, also after a failure or a Ctrl-C. */
export async function cloneJoins(deployed: Deployed): Promise<Verdict> {
  const { access, summary } = deployed;
  const { pool, clonesJoin, hasAutoscaler, name: cluster } = summary;
  if (!deployed.template || !clonesJoin) return skip("the stack has no template whose clones join");
  if (!access) return skip("it clones through Proxmox only");
  const { id, name: templateName } = deployed.template;
  const { vms, isUp } = await readResources(access);
  const template = vms.find(({ vmid }) => vmid === id);
  if (template && !isUp(template.node)) return skip(`the template is on ${template.node}, which is down`);
  if (!template || !(await readConfig(access, template)).template)
    return fail(`Proxmox has no template ${id}; run \`pulumi up\``);

  const interrupt = new AbortController();
  const abort = (): void => interrupt.abort();
  for (const signal of SIGNALS) process.on(signal, abort);
  const name = `${cluster.slice(0, 40)}-verify-${randomBytes(4).toString("hex")}`;
  const clone = { ...template, name, vmid: Number(await callApi<string>(access, "GET", "/cluster/nextid")) };
  const began = Date.now();
  try {
    // Linked, as the autoscaler makes them; otherwise full, which every storage can do.
    const parameters = {
      newid: clone.vmid,
      name,
      full: Number(!hasAutoscaler),
      ...(pool && { pool }),
    };
    await runTask(access, "POST", `${vmPath(template)}/clone`, parameters);
    await runTask(access, "POST", `${vmPath(clone)}/status/start`);
    const verdict = await awaitJoin(deployed, name, interrupt.signal);
    return verdict ?? ok(`a clone of ${templateName} was Ready in ${Math.round((Date.now() - began) / 1000)} s`);
  } finally {
    await removeClone(deployed, access, clone);
    for (const signal of SIGNALS) process.off(signal, abort);
  }
}

/** Gives the failure, if there is one. */
async function awaitJoin({ kube, summary }: Deployed, name: string, signal: AbortSignal): Promise<Verdict | undefined> {
  const path = `/api/v1/nodes/${name}`;
  let node: KubeNode | undefined;
  for (const deadline = Date.now() + summary.readySeconds * 1000; Date.now() < deadline; await setTimeout(1000)) {
    if (signal.aborted) return fail("interrupted");
    // Cordons it as soon as it appears, so that no workload lands on a node that is about to go.
    const answer = await kube.send("PATCH", path, { spec: { unschedulable: true } });
    node = answer === undefined ? undefined : (JSON.parse(answer) as KubeNode);
    if (node && isReady(node)) return undefined;
  }
  const cause = node
    ? "joined, but its kubelet or pod network did not come up"
    : "never joined; check DHCP on the bridge, and that a new VM can download the release";
  return fail(`within timeouts.ready (${summary.readySeconds} s), ${name} ${cause}`);
}

async function removeClone({ kube }: Deployed, access: Access, clone: ListedVm): Promise<void> {
  try {
    // The id was only free when we asked: the random name proves that the VM is ours.
    if ((await readConfig(access, clone)).name === clone.name) await removeVm(access, clone);
    await kube.send("DELETE", `/api/v1/nodes/${clone.name}`);
  } catch (error) {
    throw new Error(`remove VM ${clone.vmid} and the Node ${clone.name} by hand: ${(error as Error).message}`);
  }
}
