import { createHmac } from "node:crypto";

function derive(secret: string, purpose: string): string {
  return createHmac("sha256", secret).update(purpose).digest("hex");
}

/** A bootstrap token is six letters or digits, which are public, a dot, and sixteen more. */
export function bootstrapToken(secret: string): string {
  const text = BigInt(`0x${derive(secret, "bootstrap token")}`).toString(36);
  return `${text.slice(-22, -16)}.${text.slice(-16)}`;
}

/** Encrypts the CA keys that the cluster holds for servers yet to join. */
export function certificateKey(serverSecret: string): string {
  return derive(serverSecret, "certificate key");
}

/** 32 bytes, in base64. */
export function encryptionKey(serverSecret: string): string {
  return Buffer.from(derive(serverSecret, "encryption key"), "hex").toString("base64");
}

/** A node token is `sha256:<the CA's hash>::<bootstrap token>`. */
export function partsOf(nodeToken: string): { caCertHashes: string[]; token: string } {
  const [hashes = "", token = ""] = nodeToken.split("::");
  return { caCertHashes: hashes.split(","), token };
}

export function withToken(nodeToken: string, token: string): string {
  return `${nodeToken.split("::")[0]}::${token}`;
}
