import { z } from "zod";
import { certificates } from "./certificates";
import { password } from "./credentials";
import { dnsLabel, line, list, matching, normal, refuse } from "./fields";

/** Keeps the provider's users and groups apart from the cluster's own, such as system:masters. */
export const OIDC_PREFIX = "oidc:";

/** The API server would not start with any other. A closing slash stays, since tokens must match it. */
const issuer = line((text) => {
  const bare = text.replace(/\/\.well-known\/openid-configuration$/, "");
  const isPlain =
    /^https:\/\/[\w.:[\]-]+(\/[^\s?#]*)?$/.test(bare) && URL.canParse(bare) && !/%(?![\da-f]{2})/i.test(bare);
  if (!isPlain) refuse("give the https:// address that is in the tokens' `iss` claim, with no login or query");
  return bare.startsWith("https://kubernetes.default.svc") ? refuse("that is the cluster's own issuer") : bare;
});

const word = (example: string): ReturnType<typeof matching> =>
  matching(/^[^\s,]+$/, `give one word, such as ${example}`);

const role = matching(/^\w[\w.:-]*$/, "give a ClusterRole's name, such as view");

const inNamespaces = z.strictObject({
  role: role.describe("A ClusterRole."),
  namespaces: normal(list(dnsLabel), (names) => (names.length > 0 ? names : refuse("name at least one"))).describe(
    "Where it counts. One that is missing is made.",
  ),
});

/** With no `namespaces`, it counts in the whole cluster. */
export interface Grant {
  role: string;
  namespaces?: string[];
}

const grant = z.union([normal(list(role), (names) => names.map((name): Grant => ({ role: name }))), inNamespaces], {
  error: "give a ClusterRole's name, or {role, namespaces}",
});

const grants = normal(
  z.union([z.array(grant), grant], { error: "give a ClusterRole's name, {role, namespaces}, or a list of them" }),
  (given): Grant[] => [given].flat(2),
);

const roles = normal(z.record(z.string(), grants), (byGroup) => {
  if (Object.keys(byGroup).some((group) => group.trim() === "")) refuse("name each group");
  // kubectl shows a group with the prefix, which is added again.
  return Object.fromEntries(
    Object.entries(byGroup).map(([group, its]) => [
      group.startsWith(OIDC_PREFIX) ? group.slice(OIDC_PREFIX.length) : group,
      its,
    ]),
  );
});

export const oidc = z.strictObject({
  issuer: issuer.describe("The provider's address, exactly as its tokens name it."),
  clientId: word("kubernetes").describe("The client that tokens are made for."),
  clientSecret: password
    .optional()
    .describe("For a client that is not a public one. It makes `oidcKubeconfig` secret."),
  usernameClaim: word("email").prefault("sub").describe("The claim that names the user."),
  groupsClaim: word("groups").prefault("groups").describe("The claim that lists their groups."),
  ca: certificates.optional().describe("The provider's CA, if it is a private one: PEM text, or a file's path."),
  scopes: list(word("groups")).prefault([]).describe("Further scopes for the login to ask for, such as `groups`."),
  roles: roles.prefault({}).describe("For each group a ClusterRole, `{role, namespaces}`, or a list of them."),
});

export type OidcSettings = z.output<typeof oidc>;

/** OpenID Connect puts these claims into a token only for their scope. */
const SCOPE_OF_CLAIM: [RegExp, string][] = [
  [/^email$/, "email"],
  [/^(preferred_username|name|nickname|given_name|family_name)$/, "profile"],
  [/^phone_number$/, "phone"],
];

export function scopesOf({ scopes, usernameClaim }: OidcSettings): string[] {
  const needed = SCOPE_OF_CLAIM.flatMap(([claim, scope]) => (claim.test(usernameClaim) ? scope : []));
  return [...new Set([...scopes, ...needed])];
}
