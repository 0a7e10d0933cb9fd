// How the add-ons' pods reach Proxmox. Each takes one address, so each `up` gives it the one that answers.
import * as pulumi from "@pulumi/pulumi";
import { volumeOwnerOf } from "../../../settings/volumes";
import type { PodAccess, Volumes } from "../../hypervisor";
import { hostAuthority } from "../providers/host-authority";
import { apiResource } from "./api-resource";
import type { Datacenter } from "./datacenter";
import { type Identity, volumesIdentity } from "./identities";

export function podAccess(
  name: string,
  { proxmox, access, ready }: Datacenter,
  { token, givenEndpoint }: { token: Identity["token"]; givenEndpoint?: string },
  parent: pulumi.Resource,
): pulumi.Output<PodAccess> {
  const inputs = { access, certificate: "", endpoint: proxmox.endpoint[0]! };
  const found = apiResource(hostAuthority, `${name}-authority`, inputs, {
    parent,
    dependsOn: [ready],
  });
  return pulumi.output({ endpoint: givenEndpoint ?? found.endpoint, apiToken: token, authority: found.certificate });
}

export function openVolumes(name: string, datacenter: Datacenter, parent: pulumi.Resource): Volumes {
  const { settings, clusterId } = datacenter;
  const { token, ready } = volumesIdentity(name, datacenter, parent);
  return {
    access: podAccess(name, datacenter, { token, givenEndpoint: settings.volumes!.endpoint }, parent),
    ownerId: clusterId.apply((id) => volumeOwnerOf(settings, id)),
    ready,
  };
}
