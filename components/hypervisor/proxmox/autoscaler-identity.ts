import * as proxmoxve from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import type { Access } from "./api";
import { apiResource } from "./api-resource";
import { bridgePath, hostsInService, localBridgePath } from "./bridge";
import type { Datacenter } from "./datacenter";
import { autoscalerGrants } from "./needs";
import { identityRemover } from "./providers/identity-remover";

/** The token that was given, or else a role, a user and a token for this cluster's autoscaler alone. */
export function autoscalerIdentity(
  name: string,
  { settings, resolvedSettings, proxmox, access, clusterId, provider, ready }: Datacenter,
  parent: pulumi.Resource,
): { token: pulumi.Output<string>; resources: pulumi.Resource[] } {
  if (settings.autoscaler!.apiToken)
    return { token: resolvedSettings.apply((known) => known.autoscaler!.apiToken!), resources: [] };

  const id = pulumi.interpolate`kproximate-${clusterId}`;
  const remover = apiResource(
    "IdentityRemover",
    identityRemover,
    `${name}-remover`,
    { access, identityId: id },
    { parent, dependsOn: [ready] },
  );
  const opts = { parent, provider, dependsOn: [remover], deletedWith: remover };
  const comment = `Autoscaler of the cluster ${settings.name}. Managed by Pulumi.`;
  // A resource's name cannot wait for an answer, so the grant on a vnet is named like one on a plain bridge.
  const onBridge = localBridgePath(proxmox.bridge);
  const findPath = async (known: Access): Promise<string> =>
    bridgePath(known, proxmox.bridge, await hostsInService(known, settings).catch(() => []));
  const foundPath = proxmox.preflight ? pulumi.unsecret(access.apply(findPath)) : onBridge;
  const grants = autoscalerGrants(settings);
  const privileges = [...new Set(grants.flatMap(([, needed]) => needed))].sort();

  const { roleId } = new proxmoxve.RoleLegacy(`${name}-role`, { roleId: id, privileges }, opts);
  const { userId } = new proxmoxve.UserLegacy(
    `${name}-user`,
    { userId: pulumi.interpolate`${id}@pve`, comment },
    // A refresh reads the grants below into this field.
    { ...opts, ignoreChanges: ["acls"] },
  );
  const acls = grants.map(([path]) => {
    const grant = { path: path === onBridge ? foundPath : path, roleId, userId, propagate: true };
    return new proxmoxve.Acl(`${name}-grant${path.replaceAll("/", "-")}`, grant, opts);
  });
  const token = new proxmoxve.user.Token(
    `${name}-token`,
    { userId, tokenName: "kproximate", privilegesSeparation: false, comment },
    { ...opts, deleteBeforeReplace: true },
  );
  return { token: pulumi.secret(token.value), resources: [...acls, token] };
}
