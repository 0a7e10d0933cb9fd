// The Proxmox plugin takes host keys from ~/.ssh/known_hosts and from nowhere else.
import { createHmac } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

function knownHostsFile(): string {
  return join(homedir(), ".ssh", "known_hosts");
}

/** Each as `type blob`. */
export function knownKeys(name: string): string[] {
  if (!existsSync(knownHostsFile())) return [];
  const isFor = (pattern: string): boolean => {
    const [, , salt, hash] = pattern.split("|");
    return salt
      ? createHmac("sha1", Buffer.from(salt, "base64")).update(name).digest("base64") === hash
      : pattern === name;
  };
  return readFileSync(knownHostsFile(), "utf8")
    .split("\n")
    .map((entry) => entry.trim().split(/\s+/))
    .filter(([patterns = "", type = ""]) => /^(ssh|ecdsa)-/.test(type) && patterns.split(",").some(isFor))
    .map(([, type, blob]) => `${type} ${blob}`);
}

export function rememberKey(name: string, key: string): void {
  mkdirSync(dirname(knownHostsFile()), { recursive: true, mode: 0o700 });
  appendFileSync(knownHostsFile(), `\n${name} ${key}\n`, { mode: 0o600 });
}
