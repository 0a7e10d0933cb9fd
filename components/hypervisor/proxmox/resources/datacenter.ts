import { createHash } from "node:crypto";
import * as proxmoxve from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { report } from "../../../pulumi/report";
import { furtherHardwareOf, hardwareOf } from "../../../settings/machines";
import { allMachines, planMachines } from "../../../settings/plan";
import type { ProxmoxSettings } from "../../../settings/proxmox";
import type { Settings } from "../../../settings/schema";
import type { HypervisorArgs } from "../../hypervisor";
import { bridgeOf } from "../../rules";
import { type Access, accessTo } from "../api/client";
import { placeOf } from "../api/ownership";
import { contentNeeded } from "../needs";
import { preflight } from "../preflight";
import { hostSetup } from "../providers/host-setup";
import { idCheck } from "../providers/id-check";
import { apiResource } from "./api-resource";
import { leaveCaForPlugin } from "./plugin-trust";

/** A connection to Proxmox that has been checked and made ready. */
export interface Datacenter extends HypervisorArgs {
  proxmox: ProxmoxSettings;
  access: pulumi.Output<Access>;
  provider: proxmoxve.Provider;
  /** Opens the name of each of our files, so that two stacks of one name share none. */
  filePrefix: pulumi.Output<string>;
  /** Ends the resource names of files and logins. Under a new name Pulumi makes one again, and only forgets the old. */
  remake: pulumi.Output<string>;
  /** Nothing is made on a host before this. */
  ready: pulumi.Resource;
}

export function openDatacenter(name: string, args: HypervisorArgs, parent: pulumi.Resource): Datacenter {
  const { settings, resolvedSettings, plan, clusterId, placement, allowances, endpoint } = args;
  const proxmox = settings.proxmox!;
  const { insecure, pool } = proxmox;
  const access = resolvedSettings.apply((known) => accessTo(known.proxmox!));
  const { apiToken } = access;
  const ssh = proxmox.ssh ? resolvedSettings.apply((known) => sshLogin(known.proxmox!.ssh)) : undefined;
  leaveCaForPlugin(name, proxmox.ca);
  const provider = new proxmoxve.Provider(
    `${name}-proxmox`,
    { endpoint: endpoint.apply((found) => found || proxmox.endpoint[0]!), insecure, apiToken, ssh },
    { parent, dependsOn: clusterId.apply(() => []) },
  );

  const remembered = pulumi.output({ placement, allowances });
  const passed = pulumi
    .all([resolvedSettings, clusterId, remembered])
    .apply(async (known): Promise<pulumi.Resource[]> => {
      if (proxmox.preflight)
        report(
          await preflight(...known),
          `Proxmox at ${proxmox.endpoint.join(", ")} cannot run these settings:`,
          parent,
        );
      return [];
    });
  const claims = allMachines(plan).map((machine) => {
    const { key, path, vmId, name, address, settings: own } = machine;
    const place = address && placeOf(address, bridgeOf(settings, machine), own.vlan ?? proxmox.vlan);
    return { key, path, vmId, name, place };
  });
  const ids = apiResource(
    idCheck,
    `${name}-ids`,
    { access, clusterId, claims, shape: resolvedSettings.apply(shapeOf), locked: [] },
    { parent, dependsOn: passed },
  );
  const setup = { access, content: contentNeeded(settings), pool };
  const ready = apiResource(hostSetup, `${name}-host-setup`, setup, { parent, dependsOn: [ids] });

  const filePrefix = pulumi.interpolate`${settings.name}-${clusterId}`;
  const remake = args.siteLosses.apply((count) => (count > 0 ? `-again-${count}` : ""));
  return { ...args, proxmox, access, provider, ready, filePrefix, remake };
}

function shapeOf(settings: Settings): string {
  const { proxmox, image, guest, kubernetes, rotate, network, autoscaler, workerTemplate } = settings;
  const machines = allMachines(planMachines(settings)).map(({ name, vmId, settings: own }) => [
    name,
    vmId,
    hardwareOf(own),
    own.description,
    ...furtherHardwareOf(own),
  ]);
  const { version, mirror, agentConfig, registries } = kubernetes;
  const ofClones = workerTemplate && [workerTemplate, guest, version, mirror, agentConfig, registries, rotate, network];
  const shape = [machines, image, proxmox!.tags, proxmox!.pool, guest.cloudConfig, ofClones, autoscaler?.revision];
  return createHash("sha256").update(JSON.stringify(shape)).digest("hex");
}

function sshLogin(ssh: ProxmoxSettings["ssh"]): proxmoxve.types.input.ProviderSsh {
  const { user: username, privateKey, password, hosts = {} } = ssh || {};
  const nodes = Object.entries(hosts)
    .filter(([, { address, port }]) => address || port !== 22)
    .map(([name, { address = name, port }]) => ({ name, address, port }));
  return { username, privateKey, password, agent: !privateKey && !password, nodes };
}
