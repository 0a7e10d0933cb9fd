import type * as pulumi from "@pulumi/pulumi";
import { DynamicResource, type StoredProvider } from "../../pulumi/dynamic-resource";
import type { Access } from "./api";

/** A dynamic resource that calls the Proxmox API, for what the Proxmox provider does not offer. */
export function apiResource<Plain extends { access: Access }>(
  kind: string,
  provider: StoredProvider<Plain>,
  name: string,
  inputs: { [Key in keyof Plain]: pulumi.Input<Plain[Key]> },
  opts: pulumi.CustomResourceOptions,
): pulumi.CustomResource & { [Key in keyof Plain]: pulumi.Output<Plain[Key]> } {
  return new DynamicResource(kind, provider, name, inputs, { ...opts, additionalSecretOutputs: ["access"] }) as never;
}
