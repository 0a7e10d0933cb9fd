// Makes the Proxmox calls that kproximate 0.3.1 makes, knowing only the chart's values.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { Agent } from "node:https";
import {
  type Access,
  callApi,
  type ListedVm,
  listVms,
  runTask,
  vmPath,
} from "../../components/hypervisor/proxmox/api/client";
import { type Lab, waitFor } from "../lab";
import type { Cluster } from "./helm";

/** What the docs add to the role, so that the token may make the autoscaler's. */
export class Kproximate {
  readonly config: any;
  readonly access: Access;

  constructor(lab: Lab, { kproximate: { config, secrets } }: any) {
    this.config = config;
    this.access = {
      endpoint: config.pmUrl.replace(/\/api2\/json$/, ""),
      apiToken: `${config.pmUserID}=${secrets.pmToken}`,
      insecure: false,
      agent: new Agent({ ca: readFileSync(lab.proxmox.caFile) }),
    };
  }

  /** It finds a VM by its name in the cluster's list, which lags. In real life its next round would try again. */
  private find(matches: (vm: ListedVm) => boolean): Promise<ListedVm> {
    return waitFor("a VM in the list", async () => (await listVms(this.access)).find(matches), { timeoutMs: 15_000 });
  }

  /** Adds a node on the first host that has none, and gives its name. */
  async scaleUp({ start = true } = {}): Promise<string> {
    const { access, config } = this;
    const hosts = await callApi<any[]>(access, "GET", "/cluster/resources", { type: "node" });
    const vms = await listVms(access);
    const isOurs = ({ name = "" }) => name.startsWith(`${config.kpNodeNamePrefix}-`);
    const { node: target } = hosts.find(({ node }) => !vms.some((vm) => vm.node === node && isOurs(vm))) ?? hosts[0];
    const template = await this.find(
      ({ name, node }) => name === config.kpNodeTemplateName && (!config.kpLocalTemplateStorage || node === target),
    );

    let newid = template.vmid;
    while (!(await callApi(access, "GET", "/cluster/nextid", { vmid: newid }).catch(refusedAsTaken))) newid++;
    const name = `${config.kpNodeNamePrefix}-${randomUUID()}`;
    await runTask(access, "POST", `${vmPath(template)}/clone`, { name, newid, target });

    const path = vmPath({ node: target, type: "qemu", vmid: newid });
    const { kpNodeCores: cores, kpNodeMemory: memory } = config;
    const options = { agent: "enabled=1", cores, memory, balloon: memory, ipconfig0: "ip=dhcp", onboot: 1 };
    await runTask(access, "POST", `${path}/config`, { ...options, ...(!config.kpNodeDisableSsh && { sshkeys: "" }) });
    if (start) await runTask(access, "POST", `${path}/status/start`);
    if (start) await this.find((vm) => vm.name === name);
    return name;
  }

  async scaleDown(cluster: Cluster, name: string): Promise<void> {
    await cluster.kubectl("delete", "node", name, "--ignore-not-found");
    const vm = await this.find((listed) => listed.name === name);
    await runTask(this.access, "POST", `${vmPath(vm)}/status/stop`);
    await runTask(this.access, "DELETE", vmPath(vm));
  }
}

function refusedAsTaken(error: any): false {
  if (error.status !== 400) throw error;
  return false;
}
