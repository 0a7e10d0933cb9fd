import * as pulumi from "@pulumi/pulumi";
import type { Access } from "./api";

class ApiResource extends pulumi.dynamic.Resource {}

type Inputs<Plain> = { [Key in keyof Plain]: pulumi.Input<Plain[Key]> };

/** A dynamic resource that calls the Proxmox API, for what the Proxmox provider does not offer. */
export function apiResource<Plain extends { access: Access }>(
  kind: string,
  provider: pulumi.dynamic.ResourceProvider<Plain, Plain>,
  name: string,
  inputs: Inputs<Plain>,
  opts: pulumi.CustomResourceOptions,
): pulumi.CustomResource & { [Key in keyof Plain]: pulumi.Output<Plain[Key]> } {
  const options = { ...opts, additionalSecretOutputs: ["access"] };
  // A copy, because Pulumi writes into it.
  return new ApiResource(provider, name, { ...inputs }, options, "kubestead", kind) as never;
}
