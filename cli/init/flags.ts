import { parseArgs } from "node:util";

const ANSWERS = {
  stack: "Name of the stack. Default: home",
  endpoint: "Address of Proxmox, such as https://pve:8006",
  fingerprint: "SHA-256 fingerprint of its certificate, in place of confirming it",
  hosts: "Hosts to use, with commas between. Default: all that are online",
  "disk-datastore": "Storage for disks. Default: the one with the most room",
  "snippet-datastore": "Storage for snippets and the cloud image",
  bridge: "The bridge. Default: the one with the host's gateway",
  subnet: "The nodes' subnet. Default: the bridge's",
  gateway: "Its router. Default: the bridge's",
  "dhcp-range": "FIRST-LAST that the router hands out, or none. Default: from .100 up",
  servers: "1, 3 or 5. Default: 1",
  workers: "How many fixed workers. Default: 2",
  "kubernetes-version": "An exact k3s release",
  "image-url": "A Debian or Ubuntu cloud image. Default: Debian 12",
};

export type Flag = keyof typeof ANSWERS;
export type Flags = Partial<Record<Flag, string>> & { yes?: boolean; help?: boolean };

export const USAGE = `Usage: npm run init -- [flags]

Writes Pulumi.<stack>.yaml. What that file already says stays as it is.
The API token is read from PROXMOX_VE_API_TOKEN, or asked for; it is never a flag, and is not saved.

${Object.entries({ ...ANSWERS, yes: "Ask nothing and take the defaults, as happens without a terminal" })
  .map(([flag, text]) => `  --${flag.padEnd(20)}${text}`)
  .join("\n")}`;

export function readFlags(args: string[]): Flags {
  // Checked first, since the parser's own errors quote what they refuse.
  if (args.some((arg) => /^--[\w-]*token|![\w.-]+=|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/i.test(arg))) {
    throw new Error("others can read a command's arguments; put the token in PROXMOX_VE_API_TOKEN, or be asked for it");
  }
  const answers = Object.fromEntries(Object.keys(ANSWERS).map((flag) => [flag, { type: "string" } as const]));
  return parseArgs({ args, options: { ...answers, yes: { type: "boolean" }, help: { type: "boolean" } } }).values;
}
