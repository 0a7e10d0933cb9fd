import * as pulumi from "@pulumi/pulumi";
import * as tls from "@pulumi/tls";
import { parsePrivateKey } from "sshpk";
import type { Settings } from "../settings/schema";

interface Keys {
  privateKeys: pulumi.Output<string>[];
  publicKeys: pulumi.Output<string[]>;
}

/** Nodes let in the next key before it is ever used, so a rotation logs in with the new key and takes the old one away. */
export function ownKeys(name: string, { rotate }: Settings, opts: pulumi.CustomResourceOptions): Keys {
  const keys = [rotate.sshKey, rotate.sshKey + 1].map(
    (generation) => new tls.PrivateKey(`${name}-ssh-key-${generation}`, { algorithm: "ED25519" }, opts),
  );
  return {
    privateKeys: keys.map((key) => key.privateKeyOpenssh),
    publicKeys: pulumi.all(keys.map((key) => key.publicKeyOpenssh.apply((text) => `${String(text).trim()} kubestead`))),
  };
}

export function givenKey(resolvedSettings: pulumi.Output<Settings>): Keys {
  const privateKey = resolvedSettings.apply(({ guest }) => guest.privateKey!);
  const publicKeys = privateKey.apply((key) => [parsePrivateKey(key).toPublic().toString("ssh")]);
  return { privateKeys: [privateKey], publicKeys: pulumi.unsecret(publicKeys) };
}
