import type { Input } from "@pulumi/pulumi";
import { parseKey, parsePrivateKey } from "sshpk";
import { z } from "zod";
import { type Field, KNOWN_LATER, normal, parseOrRefuse, refuse, secret } from "./fields";

const TOKEN = /^[^\s!=]+@[\w.-]+![A-Za-z][\w.-]*=[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

const wholeToken = secret((text) => {
  const token = text.trim().replace(/^PVEAPIToken=/, "");
  if (TOKEN.test(token)) return token;
  const missing = token.includes("!") ? "" : "the id part is missing; ";
  return refuse(`${missing}give user@realm!name=secret, or {id: user@realm!name, secret: …}`);
});

type TokenParts = { id: string; secret: Input<string> };

export const apiToken: Field<string, Input<string> | TokenParts> = normal(
  z.union([wholeToken, z.strictObject({ id: z.string(), secret: secret() })], {
    error: "give user@realm!name=secret",
  }),
  (token) => {
    if (typeof token === "string") return token;
    return token.secret === KNOWN_LATER ? KNOWN_LATER : parseOrRefuse(wholeToken, `${token.id.trim()}=${token.secret}`);
  },
).meta({ secret: true });

function refusePath(text: string): void {
  if (/^([~./]|[A-Z]:\\)|^\S+\.(pub|pem)$/.test(text))
    refuse("that is a path; give the key itself, the file's content");
}

function normalPublicKey(text: string): string {
  refusePath(text);
  const [type = "", blob = "", ...comment] = text.split(/\s+/);
  try {
    // sshpk cannot read hardware-backed keys; their blob, like every key's, opens with their type.
    if (!type.startsWith("sk-")) parseKey(`${type} ${blob}`, "ssh");
    if (Buffer.from(blob, "base64").includes(type)) return [type, blob, ...comment].join(" ");
  } catch {
    // Refused below.
  }
  return refuse("give each public key whole and on one line, as `ssh-ed25519 AAAA… comment`");
}

function refusePrivateKey(text: string): void {
  if (/PRIVATE KEY|PuTTY-User-Key/.test(text)) refuse("that is a private key; give the public one, from its .pub file");
}

/** A list of keys or the text of an authorized_keys file. Each key counts once. */
export const publicKeys: Field<string[], string | string[]> = normal(
  z.union([z.string(), z.array(z.string())], { error: "give a list of public keys" }),
  (value) => {
    const text = [value].flat().join("\n");
    refusePrivateKey(text);
    const keys = text
      .split(/[\r\n]+/)
      .map((entry) => entry.trim())
      .filter((entry) => entry !== "" && !entry.startsWith("#"))
      .map(normalPublicKey);
    const blobs = keys.map((key) => key.split(" ")[1]);
    return keys.filter((_, index) => blobs.indexOf(blobs[index]) === index);
  },
);

/** A host's public key; the host name that `ssh-keyscan` puts first, and any comment, are dropped. */
export const hostKey: Field<string, string> = normal(z.string({ error: "give a public key" }), (text) => {
  refusePrivateKey(text);
  const key = normalPublicKey(text.trim().replace(/^\S+\s+(?=(ssh|ecdsa)-)/, ""));
  return key.split(" ").slice(0, 2).join(" ");
});

export const privateKey: Field<string, Input<string>> = secret((text) => {
  refusePath(text.trim());
  const key = `${text.trim().replace(/\r\n|\\n/g, "\n")}\n`;
  try {
    parsePrivateKey(key);
  } catch (error) {
    if ((error as Error).name === "KeyEncryptedError") refuse("the key has a passphrase; give one without");
    refuse("give the whole private key file: `pulumi config set --secret --path <this key> < file`");
  }
  return key;
});

export const password: Field<string, Input<string>> = secret((text) => text.replace(/\r?\n$/, ""));

export const passwordHash: Field<string, Input<string>> = secret((text) =>
  /^\$(1|2[aby]|5|6|7|g?y)\$[\w./=,$]{20,}$/.test(text.trim())
    ? text.trim()
    : refuse("that is not a password hash; make one with `openssl passwd -6`"),
);
