import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export interface Certificate {
  cert: string;
  key: string;
}

function issue(directory: string, name: string, subject: string, options: string[]): Certificate {
  const newKey = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
  const request = ["req", "-x509", "-days", "730", "-subj", subject, "-out", `${name}.pem`];
  execFileSync("openssl", [...request, ...newKey, ...options], { cwd: directory, stdio: "pipe" });
  const read = (extension: string): string => readFileSync(join(directory, `${name}.${extension}`), "utf8");
  return { cert: read("pem"), key: read("key") };
}

/** Makes the cluster's own CA, and returns the path of its certificate. */
export function createAuthority(directory: string): string {
  issue(directory, "pve-root-ca", "/CN=Proxmox Virtual Environment/O=PVE Cluster Manager CA", []);
  return join(directory, "pve-root-ca.pem");
}

/** The host's certificate alone: pveproxy does not send the CA with it. */
export function issueHostCertificate(directory: string, name: string, address: string): Certificate {
  return issue(directory, name, `/OU=PVE Cluster Node/O=Proxmox Virtual Environment/CN=${name}.lab`, [
    ...["-CA", "pve-root-ca.pem", "-CAkey", "pve-root-ca.key"],
    ...["-addext", "basicConstraints=CA:FALSE", "-addext", "extendedKeyUsage=serverAuth"],
    ...["-addext", `subjectAltName=IP:127.0.0.1,DNS:localhost,IP:${address},DNS:${name},DNS:${name}.lab`],
  ]);
}
