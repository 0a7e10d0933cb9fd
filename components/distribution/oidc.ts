import { digest } from "../settings/digest";
import { OIDC_PREFIX } from "../settings/oidc";
import type { Settings } from "../settings/schema";
import type { NodeFile } from "./contract";

export const OIDC_FOLDER = "/etc/kubestead/oidc";

/** Named after its content, since the API server reads it only as it starts with new flags. */
export function oidcFiles({ kubernetes: { oidc } }: Settings): NodeFile[] {
  if (!oidc?.ca?.length) return [];
  return [{ path: `${OIDC_FOLDER}/ca-${digest(oidc.ca)}.crt`, mode: "0644", content: oidc.ca.join("") }];
}

/** Flags, not an AuthenticationConfiguration: given that file, k3s no longer turns anonymous access off. */
export function oidcFlags(settings: Settings): string[] {
  const { oidc } = settings.kubernetes;
  if (!oidc) return [];
  const flags = {
    "issuer-url": oidc.issuer,
    "client-id": oidc.clientId,
    "username-claim": oidc.usernameClaim,
    "username-prefix": OIDC_PREFIX,
    "groups-claim": oidc.groupsClaim,
    "groups-prefix": OIDC_PREFIX,
    "signing-algs": "RS256,ES256",
    "ca-file": oidcFiles(settings)[0]?.path,
  };
  return Object.entries(flags).flatMap(([name, value]) => (value ? `oidc-${name}=${value}` : []));
}
