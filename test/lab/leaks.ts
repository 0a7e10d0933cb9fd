// Looks for a stack's secrets wherever they must not be.
import { readdirSync, readFileSync } from "node:fs";
import type { Proxmox } from "./proxmox";
import type { Stack } from "./stack";

/** Samples the arguments of every process in the lab. Guests' processes are among them. */
export class ProcessWatch {
  private readonly seen = new Set<string>();
  private readonly timer = setInterval(() => this.sample(), 40).unref();

  /** Gives each command line that was seen, one to a line. */
  stop(): string {
    clearInterval(this.timer);
    return [...this.seen].join("\n").replaceAll("\0", " ");
  }

  private sample(): void {
    for (const pid of readdirSync("/proc").filter((entry) => /^\d+$/.test(entry))) {
      try {
        this.seen.add(readFileSync(`/proc/${pid}/cmdline`, "utf8"));
      } catch {
        // It has just ended.
      }
    }
  }
}

interface Export {
  deployment: { resources: { urn: string; outputs?: Record<string, { plaintext?: string } | undefined> }[] };
}

/** The secrets of a stack that is up, by name: Proxmox's, all that the program generated, and the kubeconfig's key. */
export async function secretsOf(stack: Stack, proxmox: Proxmox): Promise<Record<string, string>> {
  const { stdout } = await stack.pulumi("stack", "export", "--show-secrets").orThrow();
  const secrets: Record<string, string> = {
    apiToken: proxmox.apiToken.split("=")[1]!,
    hostLogin: proxmox.ssh.privateKey,
  };
  for (const { urn, outputs } of (JSON.parse(stdout) as Export).deployment.resources) {
    const read = (key: string): string => JSON.parse(outputs![key]!.plaintext!) as string;
    const name = urn.split("::").at(-1)!;
    if (urn.includes(":PrivateKey::")) secrets[name] = read("privateKeyOpenssh");
    if (urn.includes(":RandomPassword::")) secrets[name] = read("result");
    if (urn.includes("::pulumi:pulumi:Stack::")) {
      secrets.kubeconfig = Buffer.from(/client-key-data: (\S+)/.exec(read("kubeconfig"))![1]!, "base64").toString();
      for (const token of ["nodeToken", "serverToken"]) secrets[token] = read(token).split(":").at(-1)!;
    }
  }
  return secrets;
}

/** The names of the secrets that the text holds, plain or in base64. */
export function leaksIn(text: string, secrets: Record<string, string>): string[] {
  return Object.keys(secrets).filter((name) =>
    telltales(secrets[name]!)
      .flatMap((part) => [part, ...base64Forms(part)])
      .some((form) => text.includes(form)),
  );
}

/** A key counts line by line, however its line ends are escaped. OpenSSH keys all share their first line. */
function telltales(secret: string): string[] {
  if (!secret.startsWith("-----")) return [secret];
  const lines = secret.split("\n").filter((line) => /^[\w+/=]{40,}$/.test(line));
  return secret.includes("OPENSSH") ? lines.slice(1) : lines;
}

/** Inside a longer text, a part encodes in one of three ways, by its offset. */
function base64Forms(part: string): string[] {
  return [0, 1, 2].map((skip) => Buffer.from(part.slice(skip)).toString("base64").slice(0, -4));
}
