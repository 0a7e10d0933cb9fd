import type { Input } from "@pulumi/pulumi";
import { z } from "zod";
import { type Field, KNOWN_LATER, line, normal, parseOrRefuse, refuse, secret, tidy } from "./fields";

export { hostKey, privateKey, publicKeys } from "./keys";

const TOKEN_ID = /^[^\s!=:/]{1,64}@[\w.-]+![A-Za-z][\w.-]*$/;
const TOKEN_SECRET = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const TOKEN_FORM = "give user@realm!name=secret, or {id: user@realm!name, secret: …}";

const wholeToken = secret((text) => {
  // Between double quotes, bash keeps the backslash that stops it from expanding the `!`.
  const bare = tidy(text)
    .replace(/^(Authorization: *)?PVEAPIToken[= ]/i, "")
    .replace("\\!", "!");
  const [id = "", value = "", ...rest] = bare.split(/[\s=:]+/);
  if (TOKEN_ID.test(id) && TOKEN_SECRET.test(value) && rest.length === 0) return `${id}=${value}`;
  if (TOKEN_SECRET.test(id)) refuse(`the id part is missing; ${TOKEN_FORM}`);
  if (!TOKEN_ID.test(id)) refuse(`the id part needs a user, a realm and the token's name; ${TOKEN_FORM}`);
  return refuse(`the secret part is ${value ? "not the UUID that Proxmox showed" : "missing"}; ${TOKEN_FORM}`);
});

type TokenParts = { id: string; secret: Input<string> };

export const apiToken: Field<string, Input<string> | TokenParts> = normal(
  z.union(
    [
      wholeToken,
      z.strictObject({
        id: line().describe("As a map: `user@realm!name`."),
        secret: secret().describe("As a map: the UUID."),
      }),
    ],
    { error: TOKEN_FORM },
  ),
  (token) => {
    if (typeof token === "string") return token;
    return token.secret === KNOWN_LATER ? KNOWN_LATER : parseOrRefuse(wholeToken, `${token.id}=${tidy(token.secret)}`);
  },
).meta({ secret: true }) as Field<string, Input<string> | TokenParts>;

export const password: Field<string, Input<string>> = secret((text) => text.replace(/\r?\n$/, ""));

export const passwordHash: Field<string, Input<string>> = secret((text) =>
  /^\$(1|2[aby]|5|6|7|g?y)\$[\w./=,$]{20,}$/.test(tidy(text))
    ? tidy(text)
    : refuse("that is not a password hash; make one with `openssl passwd -6`, and keep it from the shell with '…'"),
);
