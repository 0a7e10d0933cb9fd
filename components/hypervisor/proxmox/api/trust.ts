import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as tls from "node:tls";

/** Go reads the first of these that exists. */
const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/tls/cacert.pem",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const SYSTEM_FOLDERS = "/etc/ssl/certs:/etc/pki/tls/certs";
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Every CA that the Proxmox provider trusts, by Go's rules, and those that Node trusts by itself. */
export function trust(further: string[] = []): tls.SecureContext {
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
  const folders = (SSL_CERT_DIR || SYSTEM_FOLDERS).split(":");
  const files = [
    SSL_CERT_FILE || SYSTEM_BUNDLES.find(existsSync),
    ...folders.flatMap((folder) => ifReadable(() => readdirSync(folder).map((name) => join(folder, name)))),
    NODE_EXTRA_CA_CERTS,
  ];
  const inFiles = files.flatMap((file) =>
    file ? ifReadable(() => readFileSync(file, "utf8").match(CERTIFICATE)) : [],
  );
  // The stores of macOS and Windows, which Node can read from 22.15 on.
  const inStore = (tls as { getCACertificates?(kind: string): string[] }).getCACertificates?.("system") ?? [];
  const ca = [...new Set([...inFiles, ...inStore, ...tls.rootCertificates, ...further])];
  // To Go, any certificate in these is a root, even an intermediate or the host's own.
  return tls.createSecureContext({ ca, allowPartialTrustChain: true });
}

export function isCaFileMissing(): boolean {
  const file = process.env.SSL_CERT_FILE;
  return Boolean(file && !statSync(file, { throwIfNoEntry: false })?.isFile());
}

/** Go passes over what it cannot read. */
function ifReadable(read: () => string[] | null): string[] {
  try {
    return read() ?? [];
  } catch {
    return [];
  }
}
