import { X509Certificate } from "node:crypto";
import { z } from "zod";
import { type Field, itemsIn, normal, refuse, tidy, verbatim } from "./fields";
import { readBytes, readText } from "./local-files";

const LARGEST_KIB = 256;
const BLOCK = /-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g;

function asPem(der: Buffer): string {
  try {
    return new X509Certificate(der).toString();
  } catch {
    return refuse("give a CA's whole certificate, as PEM text or as the path of its file");
  }
}

/** YAML or a shell may have turned its line breaks into something else. Windows exports a file as DER. */
function certificatesIn(given: string): string[] {
  const path = given.includes("-----") ? undefined : tidy(given);
  const text = path === undefined ? given : readText(path, LARGEST_KIB);
  if (text.includes("PRIVATE KEY")) refuse("that holds a private key; give the CA's certificate alone");
  const bodies = [...text.matchAll(BLOCK)].map(([, body]) => Buffer.from(body!.replace(/\\[rn]/g, ""), "base64"));
  if (bodies.length < text.split("BEGIN CERTIFICATE").length - 1) refuse("a certificate in it is cut short");
  return (bodies.length > 0 ? bodies : [path ? readBytes(path) : Buffer.alloc(0)]).map(asPem);
}

/** PEM texts, or the paths of their files. Gives one PEM text for each certificate. */
export const certificates: Field<string[], string | string[]> = normal(
  z.union([verbatim, z.array(verbatim)], { error: "give a list of certificates, or of their files' paths" }),
  (value) => [...new Set((typeof value === "string" ? (itemsIn(value) ?? [value]) : value).flatMap(certificatesIn))],
);
