import { parseArgs } from "node:util";
import type { Input } from "@pulumi/pulumi";
import { split } from "shlex";
import { z } from "zod";
import { type Field, KNOWN_LATER, normal, refuse, secret } from "./fields";

/** The hashes that the cluster's CA may have, and a bootstrap token. */
export const KUBEADM_TOKEN = /^sha256:[0-9a-f]{64}(,sha256:[0-9a-f]{64})*::[a-z0-9]{6}\.[a-z0-9]{16}$/;

const PRINT_IT = "paste what `kubeadm token create --ttl 0 --print-join-command` prints";

export interface Join {
  endpoint: string;
  token: string;
}

function apiEndpoint(text: string): string {
  const spelled = text.includes("://") ? text.trim() : `https://${text.trim()}`;
  if (!spelled.startsWith("https://") || !URL.canParse(spelled))
    refuse("give an address such as https://10.0.0.5:6443");
  const { hostname, port } = new URL(spelled);
  return `https://${hostname}:${port || (/:443\/?$/.test(spelled) ? 443 : 6443)}`;
}

const FLAGS = {
  token: { type: "string" },
  "discovery-token": { type: "string" },
  "discovery-token-ca-cert-hash": { type: "string", multiple: true },
  // These two say nothing about the cluster.
  "cri-socket": { type: "string" },
  v: { type: "string", short: "v" },
} as const;

/** The parsers' own errors would quote the line, token and all. */
function readFlags(text: string): ReturnType<typeof parseArgs<{ options: typeof FLAGS; allowPositionals: true }>> {
  try {
    return parseArgs({ args: split(text), options: FLAGS, allowPositionals: true });
  } catch {
    return refuse(`only the address, --token and --discovery-token-ca-cert-hash can be used; ${PRINT_IT}`);
  }
}

function fromJoinCommand(pasted: string): Join {
  if (pasted === KNOWN_LATER) return { endpoint: KNOWN_LATER, token: KNOWN_LATER };
  // A backslash that continued a line may have lost its line break on the way here.
  const [, rest] = /^\s*(?:[$#]\s*)?(?:sudo\s+)?\S*kubeadm\s+join\s(.*)$/s.exec(pasted.replace(/\\(\s|$)/g, " ")) ?? [];
  if (!rest) refuse(`give endpoint and token, or ${PRINT_IT}`);
  if (/--(control-plane|certificate-key)/.test(rest)) refuse(`that line makes a server, not a worker; ${PRINT_IT}`);
  const { values, positionals } = readFlags(rest);
  const hashes = values["discovery-token-ca-cert-hash"]?.join().toLowerCase();
  const token = `${hashes}::${values.token ?? values["discovery-token"]}`;
  if (positionals.length !== 1 || !KUBEADM_TOKEN.test(token))
    refuse(`the line needs one address, a whole --token and a whole --discovery-token-ca-cert-hash; ${PRINT_IT}`);
  return { endpoint: apiEndpoint(positionals[0]!), token };
}

const parts = z.strictObject({
  endpoint: secret(apiEndpoint).meta({ secret: false, description: "Its API, such as `https://10.0.0.5:6443`." }),
  token: secret().describe("Its agent token. For kubeadm: `sha256:<CA hash>::<bootstrap token>`."),
});

export const join: Field<Join, z.input<typeof parts> | Input<string>> = normal(
  z.union([parts, secret()], { error: `give endpoint and token, or ${PRINT_IT}` }),
  (value) => (typeof value === "string" ? fromJoinCommand(value) : value),
);
