import { isIP, isIPv4 } from "node:net";
import { z } from "zod";
import { certificates } from "./certificates";
import { apiToken, hostKey, password, privateKey } from "./credentials";
import { flag, integer, line, list, matching, normal, refuse } from "./fields";
import { seconds } from "./quantities";

/** Without a scheme the port is Proxmox's own. With one it is as a browser takes it, so that a proxy on 443 works. */
export const endpoint = line((text) => {
  if (/^http:/i.test(text)) refuse("Proxmox speaks only HTTPS; start with https://");
  const spelled = text.includes("://") ? text : `https://${text.replace(/^([^:/#?]+|\[.*\])(?=[/#?]|$)/, "$1:8006")}`;
  const url = URL.canParse(spelled) ? new URL(spelled) : undefined;
  // URL would read 192.168.1 and 192.168.1.010 as other addresses.
  const isMisread = url && isIPv4(url.hostname) && !text.includes(url.hostname);
  if (url?.protocol !== "https:" || url.username || isMisread || !/^\/*(api2(\/.*)?)?$/.test(url.pathname)) {
    refuse("give the address of the web interface, such as https://pve:8006");
  }
  return url.origin;
});

/** One in brackets, such as `[fd00::1]`, reads as a list at first. */
export const endpoints = normal(
  z.union([list(endpoint), normal(endpoint, (one) => [one])], { error: "give an address, or a list of them" }),
  (all) => (all.length > 0 ? all : refuse("give at least one address")),
);

export const hostName = matching(
  /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/i,
  "give the host's name as Proxmox lists it, with no domain",
);
export const datastore = matching(/^[a-z][\w.-]*$/i, "give a storage id such as local-lvm");
export const bridge = matching(/^[a-z][\w.-]{0,14}$/i, "give a bridge's name, such as vmbr0");
export const vlan = integer(1, 4094);
export const mtu = integer(576, 65520);
export const sshHost = line((text) => {
  const bare = text.replace(/^\[(.*)\]$/, "$1");
  if (isIP(bare) || /^(?![\d.]+$)\w[\w.-]*$/.test(bare)) return bare;
  return refuse("give a host name or an IP address alone; the user and the port have keys of their own");
});
export const sshPort = integer(1, 65535);

const tag = line((text) =>
  /^\w[\w+.-]*$/.test(text) ? text.toLowerCase() : refuse("a tag holds letters, digits and _ + . - only"),
);

const linuxUser = line((text) =>
  /@(pam|pve)\b/.test(text) ? refuse("give the host's Linux login, such as root, with no realm") : text,
);

const hostLogin = z.strictObject({
  user: linuxUser
    .prefault("root")
    .describe("Login on the Proxmox hosts. It must be able to write the snippets folder."),
  privateKey: privateKey.optional().describe("Its key. With neither key nor password, the SSH agent is used."),
  password: password.optional().describe("Its password."),
  hosts: z
    .record(
      hostName as z.ZodType<string, string>,
      z.strictObject({
        address: sshHost.optional().describe("Where to reach the host. Default: its address as Proxmox reports it."),
        port: sshPort.prefault(22).describe("Its SSH port."),
        hostKey: hostKey.optional().describe("Its public key, for a machine that has never seen it."),
      }),
    )
    .prefault({})
    .describe("SSH details by host name."),
});

export const proxmox = z.strictObject({
  endpoint: endpoints.describe(
    "The API's address, such as `https://pve:8006`. Of a list, the first that answers is used.",
  ),
  apiToken: apiToken.optional().describe("`user@realm!name=secret`. Default: `PROXMOX_VE_API_TOKEN`."),
  ca: certificates.optional().describe("The CA of the API's certificate: PEM text, or the path of its file."),
  insecure: flag.prefault(false).describe("Skip the check of the API's certificate."),
  hosts: normal(list(hostName), (hosts) => (hosts.length > 0 ? hosts : refuse("name at least one host"))).describe(
    "The hosts that machines are spread over.",
  ),
  diskDatastore: datastore.prefault("local-lvm").describe("Storage for the disks of new machines."),
  snippetDatastore: datastore.prefault("local").describe("File storage for cloud-init snippets."),
  imageDatastore: datastore.optional().describe("File storage for the cloud image. Default: `snippetDatastore`."),
  bridge: bridge.prefault("vmbr0").describe("The bridge that machines are plugged into."),
  vlan: vlan.optional().describe("VLAN tag of every machine."),
  mtu: mtu.optional().describe("MTU of every machine's first card. The bridge must carry it."),
  pool: matching(/^[a-z][\w.-]*(\/[\w.-]+){0,2}$/i, "a pool's name starts with a letter")
    .optional()
    .describe("Resource pool for every VM. It is made if it is missing, and never removed."),
  tags: normal(list(tag), (tags) => tags.toSorted())
    .prefault([])
    .describe("Tags for every VM."),
  timeouts: z
    .strictObject({
      create: seconds.prefault("30m").describe("Longest wait for a download, a new VM or a clone."),
      delete: seconds.prefault("5m").describe("Longest wait for a VM to stop before it is deleted."),
    })
    .prefault({})
    .describe("Time allowed for Proxmox's tasks."),
  preflight: flag.prefault(true).describe("Check the settings against Proxmox first. Turn it off under Pulumi mocks."),
  ssh: z
    .union([hostLogin, normal(flag, (on) => on && hostLogin.parse({}))], { error: "give a map of the login, or false" })
    .prefault({})
    .describe("Login for uploading snippets. `false` uses the API token alone: no snippets, so no worker template."),
});

export type ProxmoxSettings = z.output<typeof proxmox>;
