import * as pulumi from "@pulumi/pulumi";
import { type Authority, authority } from "../providers/authority";
import { DynamicResource } from "../pulumi/dynamic-resource";

/** Secret. */
export function ownAuthority(
  name: string,
  subject: { commonName: string; domain?: string },
  opts: pulumi.CustomResourceOptions,
): pulumi.Output<Authority> {
  const inputs = { ...subject, certificate: undefined, key: undefined };
  const made = new DynamicResource(authority, name, inputs, { ...opts, additionalSecretOutputs: ["key"] });
  const { certificate, key } = made as unknown as Record<keyof Authority, pulumi.Output<string>>;
  return pulumi.secret({ certificate, key });
}
