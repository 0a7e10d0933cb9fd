import * as proxmoxve from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { report } from "../../report";
import { allMachines } from "../../settings/plan";
import type { ProxmoxSettings } from "../../settings/proxmox";
import type { HypervisorArgs } from "../hypervisor";
import type { Access } from "./api";
import { apiResource } from "./api-resource";
import { contentNeeded } from "./needs";
import { preflight } from "./preflight";
import { hostSetup } from "./providers/host-setup";
import { idCheck } from "./providers/id-check";

/** A connection to Proxmox that has been checked and made ready. */
export interface Datacenter extends HypervisorArgs {
  proxmox: ProxmoxSettings;
  access: pulumi.Output<Access>;
  provider: proxmoxve.Provider;
  /** Opens the name of each of our files, so that two stacks of one name share none. */
  filePrefix: pulumi.Output<string>;
  /** Nothing is made on a host before this. */
  ready: pulumi.Resource;
}

export function openDatacenter(name: string, args: HypervisorArgs, parent: pulumi.Resource): Datacenter {
  const { settings, secrets, plan, clusterId } = args;
  const proxmox = settings.proxmox!;
  const { endpoint, insecure, pool } = proxmox;
  const apiToken = secrets.apply((known) => known.proxmox!.apiToken ?? "");
  const access = pulumi.output({ endpoint, insecure, apiToken });
  const ssh = proxmox.ssh ? secrets.apply((known) => sshLogin(known.proxmox!.ssh)) : undefined;
  const provider = new proxmoxve.Provider(`${name}-proxmox`, { endpoint, insecure, apiToken, ssh }, { parent });

  const passed = pulumi.all([secrets, clusterId]).apply(async ([known, id]): Promise<pulumi.Resource[]> => {
    if (proxmox.preflight)
      report(await preflight(known, id), `Proxmox at ${endpoint} cannot run these settings:`, parent);
    return [];
  });
  const claims = allMachines(plan).map(({ key, path, vmId }) => ({ key, path, vmId }));
  const ids = apiResource(
    "IdCheck",
    idCheck,
    `${name}-ids`,
    { access, clusterId, claims },
    { parent, dependsOn: passed },
  );
  const setup = { access, content: contentNeeded(settings), pool };
  const ready = apiResource("HostSetup", hostSetup, `${name}-host-setup`, setup, { parent, dependsOn: [ids] });

  return { ...args, proxmox, access, provider, ready, filePrefix: pulumi.interpolate`${settings.name}-${clusterId}` };
}

function sshLogin(ssh: ProxmoxSettings["ssh"]): proxmoxve.types.input.ProviderSsh {
  const { user: username, privateKey, password, hosts = {} } = ssh || {};
  const nodes = Object.entries(hosts)
    .filter(([, { address, port }]) => address || port !== 22)
    .map(([name, { address = name, port }]) => ({ name, address, port }));
  return { username, privateKey, password, agent: !privateKey && !password, nodes };
}
