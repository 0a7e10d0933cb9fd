import type * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "../../../pulumi/dynamic-resource";
import type { Provider } from "../../../pulumi/provider-values";
import type { Access } from "../api/client";

/** A dynamic resource that calls the Proxmox API, for what the Proxmox provider does not offer. */
export function apiResource<Plain extends { access: Access }>(
  provider: Provider<Plain>,
  name: string,
  inputs: { [Key in keyof Plain]: pulumi.Input<Plain[Key]> },
  opts: pulumi.CustomResourceOptions,
): pulumi.CustomResource & { [Key in keyof Plain]: pulumi.Output<Plain[Key]> } {
  return new DynamicResource(provider, name, inputs, { ...opts, additionalSecretOutputs: ["access"] }) as never;
}
