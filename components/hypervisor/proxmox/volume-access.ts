import * as pulumi from "@pulumi/pulumi";
import { after } from "../../pulumi/after";
import { volumeOwnerOf } from "../../settings/volumes";
import type { Volumes } from "../hypervisor";
import { apiResource } from "./api-resource";
import type { Datacenter } from "./datacenter";
import { volumesIdentity } from "./identities";
import { hostAuthority } from "./providers/host-authority";

/** The plugin takes one address, so each `up` gives it the one that answers. */
export function openVolumes(name: string, datacenter: Datacenter, parent: pulumi.Resource): Volumes {
  const { settings, proxmox, access, clusterId, endpoint, ready } = datacenter;
  const { token, resources } = volumesIdentity(name, datacenter, parent);
  const inputs = { access, certificate: "" };
  const { certificate } = apiResource("HostAuthority", hostAuthority, `${name}-authority`, inputs, {
    parent,
    dependsOn: [ready],
  });
  return {
    access: pulumi.output({
      endpoint: settings.volumes!.endpoint ?? endpoint.apply((found) => found || proxmox.endpoint[0]!),
      apiToken: token,
      authority: certificate,
      ownerId: clusterId.apply((id) => volumeOwnerOf(settings, id)),
    }),
    ready: after(...resources),
  };
}
