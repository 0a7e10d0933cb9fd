// The Proxmox logins of the add-ons: the token that was given, or else a role, a user and a token for that one alone.
import * as proxmoxve from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../../pulumi/after";
import { declareLate } from "../../../pulumi/declare-late";
import { allMachines } from "../../../settings/plan";
import { bridgePath, bridgesOf, hostsInService, localBridgePath } from "../api/bridge";
import type { Access } from "../api/client";
import { autoscalerGrants, type Grants, volumeGrants } from "../needs";
import { identityRemover } from "../providers/identity-remover";
import { vmScope } from "../providers/vm-scope";
import { apiResource } from "./api-resource";
import type { Datacenter } from "./datacenter";

export interface Identity {
  token: pulumi.Output<string>;
  ready: Prerequisites;
}

interface IdentitySpec {
  /** Names the token, and opens the names of the role and the user. */
  program: string;
  title: string;
  grants: Grants;
  /** The ids of the machines that it is to reach, beside the template's clones. */
  vmIds: number[];
  reachesNodes?: boolean;
  /** Where a grant really goes. A resource's name cannot wait for that. */
  pathFor?: (path: string) => pulumi.Input<string>;
}

export function autoscalerIdentity(name: string, datacenter: Datacenter, parent: pulumi.Resource): Identity {
  const { settings, resolvedSettings, proxmox, access } = datacenter;
  if (settings.autoscaler!.apiToken)
    return { token: resolvedSettings.apply((known) => known.autoscaler!.apiToken!), ready: after() };

  // The grant on a vnet is named like one on a plain bridge.
  function pathFor(path: string): pulumi.Input<string> {
    const bridge = bridgesOf(settings, settings.workerTemplate!).find((it) => localBridgePath(it) === path);
    const findPath = async (known: Access): Promise<string> =>
      bridgePath(known, bridge!, await hostsInService(known, settings).catch(() => []));
    return proxmox.preflight && bridge ? pulumi.unsecret(access.apply(findPath)) : path;
  }
  const spec = {
    program: "kproximate",
    title: "Autoscaler",
    grants: autoscalerGrants(settings),
    vmIds: datacenter.plan.templates.map(({ vmId }) => vmId),
    pathFor,
  };
  return identity(name, datacenter, spec, parent);
}

export function volumesIdentity(name: string, datacenter: Datacenter, parent: pulumi.Resource): Identity {
  const { settings, resolvedSettings } = datacenter;
  if (settings.volumes!.apiToken)
    return { token: resolvedSettings.apply((known) => known.volumes!.apiToken!), ready: after() };
  const vmIds = allMachines(datacenter.plan).map(({ vmId }) => vmId);
  return identity(
    name,
    datacenter,
    { program: "csi", title: "CSI plugin", grants: volumeGrants(settings), vmIds, reachesNodes: true },
    parent,
  );
}

function identity(name: string, datacenter: Datacenter, spec: IdentitySpec, parent: pulumi.Resource): Identity {
  const made = declareLate(datacenter.remake, (suffix) =>
    declareIdentity(`${name}${suffix}`, suffix, datacenter, spec, parent),
  );
  return { token: pulumi.secret(made(({ token }) => token)), ready: made(({ ready }) => ready) };
}

function declareIdentity(
  name: string,
  suffix: string,
  { settings, access, clusterId, provider, ready }: Datacenter,
  { program, title, grants, vmIds, reachesNodes = false, pathFor = (path) => path }: IdentitySpec,
  parent: pulumi.Resource,
): Identity {
  const id = pulumi.interpolate`${program}-${clusterId}${suffix}`;
  const remover = apiResource(
    identityRemover,
    `${name}-remover`,
    { access, identityId: id },
    { parent, dependsOn: [ready] },
  );
  const opts = { parent, provider, dependsOn: [remover], deletedWith: remover };
  const comment = `${title} of the cluster ${settings.name}. Managed by Pulumi.`;
  const privileges = [...new Set(grants.flatMap(([, needed]) => needed))].sort();

  const { roleId } = new proxmoxve.RoleLegacy(`${name}-role`, { roleId: id, privileges }, opts);
  const { userId } = new proxmoxve.UserLegacy(
    `${name}-user`,
    { userId: pulumi.interpolate`${id}@pve`, comment },
    // A refresh reads the grants below into this field.
    { ...opts, ignoreChanges: ["acls"] },
  );
  const isOpen = settings.autoscaler !== undefined;
  const scope = { access, clusterId, user: userId, role: roleId, vmIds, reachesNodes, isOpen };
  const acls = grants.flatMap(([path]) => {
    const grant = { path: pathFor(path), roleId, userId, propagate: true };
    return path === "/vms" && !isOpen
      ? []
      : new proxmoxve.Acl(`${name}-grant${path.replaceAll("/", "-")}`, grant, opts);
  });
  const scoped = apiResource(vmScope, `${name}-scope`, scope, { parent, dependsOn: acls });
  // Under another name, the old one goes only at the end of the run, when the add-on has the new.
  const generation = settings.rotate.addonTokens > 0 ? `-${settings.rotate.addonTokens}` : "";
  const token = new proxmoxve.user.Token(
    `${name}-token${generation}`,
    { userId, tokenName: `${program}${generation}`, privilegesSeparation: false, comment },
    { ...opts, deleteBeforeReplace: true },
  );
  return { token: token.value, ready: after(scoped, token) };
}
