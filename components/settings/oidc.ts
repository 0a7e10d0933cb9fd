import { z } from "zod";
import { certificates } from "./certificates";
import { line, list, matching, normal, refuse } from "./fields";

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

const roles = normal(
  z.record(z.string(), list(matching(/^\w[\w.:-]*$/, "give a ClusterRole's name, such as view"))),
  (byGroup) => (Object.keys(byGroup).some((group) => group.trim() === "") ? refuse("name each group") : byGroup),
);

export const oidc = z.strictObject({
  issuer: issuer.describe("The provider's address, exactly as its tokens name it."),
  clientId: word("kubernetes").describe("The client that tokens are made for. It must be a public one."),
  usernameClaim: word("email").prefault("sub").describe("The claim that names the user."),
  groupsClaim: word("groups").prefault("groups").describe("The claim that lists their groups."),
  ca: certificates.optional().describe("The provider's CA, if it is a private one: PEM text, or a file's path."),
  scopes: list(word("groups")).prefault([]).describe("Further scopes for the login to ask for, such as `groups`."),
  roles: roles.prefault({}).describe("A ClusterRole for each group, or a list of them."),
});

export type OidcSettings = z.output<typeof oidc>;
