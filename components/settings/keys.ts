// SSH keys, as people paste them.
import type { Input } from "@pulumi/pulumi";
import { parseKey, parsePrivateKey } from "sshpk";
import { z } from "zod";
import { type Field, itemsIn, normal, refuse, secret, tidy } from "./fields";
import { readText } from "./local-files";

const LARGEST_KIB = 256;
const KEY_START = /(?:ssh|ecdsa|sk)-[\w@.-]{1,60}\s+AAAA/;
const WHOLE_KEY = "give each public key whole and on one line, as `ssh-ed25519 AAAA… comment`";

function refusePath(text: string): void {
  if (/^([~./]|[A-Z]:\\|\$HOME)|^\S+\.(pub|pem|ppk)$/.test(text)) {
    refuse("that is a path; give the key itself, the file's content");
  }
}

function refuseOtherKinds(text: string): void {
  if (/PRIVATE KEY|PuTTY-User-Key/.test(text)) refuse("that is a private key; give the public one, from its .pub file");
  if (/BEGIN [\w ]{0,20}PUBLIC KEY/.test(text)) refuse("that is not OpenSSH's form; convert it with `ssh-keygen -i`");
}

/** sshpk cannot read hardware-backed keys, so those are only checked to be whole: a run of length-prefixed parts. */
function isWhole(type: string, blob: string): boolean {
  const bytes = Buffer.from(blob, "base64");
  let end = 0;
  while (end + 4 <= bytes.length) end += 4 + bytes.readUInt32BE(end);
  if (end !== bytes.length || bytes.toString("base64") !== blob || bytes.indexOf(type) !== 4) return false;
  try {
    return type.startsWith("sk-") || Boolean(parseKey(`${type} ${blob}`, "ssh"));
  } catch {
    return false;
  }
}

function publicKey(text: string): string {
  refusePath(text);
  if (/^(https?:|gh:|github:)/.test(text)) refuse("keys are not fetched; give the key itself");
  if (/SHA256:[\w+/]{43}/.test(text) && !KEY_START.test(text)) refuse(`that is a fingerprint; ${WHOLE_KEY}`);
  if (text.search(KEY_START) > 0) refuse(`options before a key are not supported; ${WHOLE_KEY}`);
  const [type = "", blob = "", ...comment] = text.split(/[\s\p{Cc}]+/u);
  return isWhole(type, blob) ? [type, blob, ...comment].join(" ").trim() : refuse(WHOLE_KEY);
}

function linesOf(text: string): string[] {
  refuseOtherKinds(text);
  return text
    .split(/[\r\n]+/)
    .map(tidy)
    .filter((entry) => entry !== "" && !entry.startsWith("#"));
}

/** YAML folds lines into one, and the second key would then pass for the first one's comment. */
function unfolded(text: string): string[] {
  const between = new RegExp(`(?:[\\s,;]|\\\\n){1,4}(?=${KEY_START.source})`);
  return text.search(KEY_START) === 0 ? text.replace(/\\n$/, "").split(between) : [text];
}

function orFromFile(text: string): string[] {
  if (KEY_START.test(text) || text.includes("://") || !/(\.pub|authorized_keys)$/i.test(text)) return [text];
  const lines = linesOf(readText(text, LARGEST_KIB));
  return lines.length > 0 ? lines : refuse("that file holds no key");
}

/** A list of keys and paths of .pub files, or the text of an authorized_keys file. Each key counts once. */
export const publicKeys: Field<string[], string | string[]> = normal(
  z.union([z.string(), z.array(z.string({ error: WHOLE_KEY }))], { error: "give a list of public keys" }),
  (value) => {
    const texts = typeof value === "string" ? (itemsIn(value) ?? [value]) : value;
    const keys = linesOf(texts.join("\n")).flatMap(orFromFile).flatMap(unfolded).map(publicKey);
    const blobs = keys.map((key) => key.split(" ")[1]);
    return keys.filter((_, index) => blobs.indexOf(blobs[index]) === index);
  },
);

/** A host's public key. Of what `ssh-keyscan` prints, the best type is kept, with no host name or comment. */
export const hostKey: Field<string, string> = normal(z.string({ error: "give a public key" }), (text) => {
  const keys = linesOf(text).map((entry) => {
    const [type = "", blob = ""] = publicKey(entry.replace(/^\S+\s+(?=(ssh|ecdsa)-)/, "")).split(" ");
    return { type, blob };
  });
  const best = ["ssh-ed25519", "ecdsa-", ""]
    .map((prefix) => keys.filter(({ type }) => type.startsWith(prefix)))
    .find((found) => found.length > 0);
  if (!best || new Set(best.map(({ blob }) => blob)).size > 1) refuse("give one host's key, from `ssh-keyscan`");
  return `${best[0]!.type} ${best[0]!.blob}`;
});

/** Its line breaks are put back if a shell, YAML or a CI variable has turned them into something else. */
export const privateKey: Field<string, Input<string>> = secret((text) => {
  refusePath(text.trim());
  if (KEY_START.test(text)) refuse("that is the public key; give the private one, the file without .pub");
  if (text.includes("PuTTY-User-Key")) refuse("that is PuTTY's form; export it as an OpenSSH key from PuTTYgen");
  const hasPassphrase = "the key has a passphrase; give one without";
  if (/,ENCRYPTED|BEGIN ENCRYPTED/.test(text)) refuse(hasPassphrase);

  const [, kind, body = ""] = /-----BEGIN ([A-Z ]{0,20}PRIVATE KEY)-----([^-]+)-----END \1-----/.exec(text) ?? [];
  const lines = body.split(/\s|\\[rn]/).filter((part) => part !== "");
  const key = [`-----BEGIN ${kind}-----`, ...lines, `-----END ${kind}-----\n`].join("\n");
  try {
    parsePrivateKey(key);
  } catch (error) {
    if ((error as Error).name === "KeyEncryptedError") refuse(hasPassphrase);
    refuse("give the whole private key file: `pulumi config set --secret --path <this key> < file`");
  }
  return key;
});
