export const ANSWERS = {
  endpoint: "Address of Proxmox, such as https://pve:8006",
  fingerprint: "SHA-256 fingerprint of its certificate, in place of confirming it",
  login: "The host's login with which to make an API token, or none to give one. Default: root",
  "host-key": "SHA-256 fingerprint of the host's SSH key, in place of confirming it",
  hosts: "Hosts to use, with commas between. Default: all that are online",
  "disk-datastore": "Storage for disks. Default: the one with the most room",
  "snippet-datastore": "Storage for snippets and the cloud image",
  bridge: "The bridge. Default: the one with the host's gateway",
  subnet: "The nodes' subnet. Default: the bridge's",
  gateway: "Its router. Default: the bridge's",
  "dhcp-range": "FIRST-LAST that the router hands out, or none. Default: from .100 up",
  servers: "1, 3 or 5. Default: 3 on three hosts or more, else 1",
  workers: "How many fixed workers. Default: 2",
  "kubernetes-version": "An exact k3s release",
  "image-url": "A Debian or Ubuntu cloud image. Default: Debian 13",
  "service-addresses": "FIRST-LAST for Services, or none. Default: ten that are free",
  volumes: "Storage for volumes that outlive their node, or none. Default: that of the disks",
  domain: "The apps' domain, for HTTPS, or none. Default: one under home.arpa",
  "acme-email":
    "Your address for Let's Encrypt, with the domain's DNS at Cloudflare. Default: none, for a CA of the stack's own",
  bucket: "An S3 bucket for backups, such as https://s3.example.com/backups. Default: none",
  "state-in-bucket": "yes or no: whether Pulumi's state goes there too. Default: yes, in a new project",
  firewall: "The ranges that may reach SSH and the API, or none. Default: this machine's /24",
  "ssh-key": "Your own public key, or its file, or none. Default: the first in ~/.ssh",
};

export type Flag = keyof typeof ANSWERS | "stack";
export type Flags = Partial<Record<Flag, string>> & { yes?: boolean };

/** Commander gives `--disk-datastore` as `diskDatastore`. */
export function asTyped(options: object): Flags {
  const dashed = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  return Object.fromEntries(Object.entries(options).map(([name, value]) => [dashed(name), value]));
}

/** Before the arguments are parsed, since the parser's own errors quote what they refuse. */
export function refuseTokenIn(args: string[]): void {
  if (args.some((arg) => /^--[\w-]*token|![\w.-]+=|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/i.test(arg))) {
    throw new Error("others can read a command's arguments; put the token in PROXMOX_VE_API_TOKEN, or be asked for it");
  }
}
