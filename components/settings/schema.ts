import { z } from "zod";
import { addons } from "./addons";
import { cidr, ipAddress } from "./addresses";
import { backup } from "./backup";
import { hostKey, privateKey } from "./credentials";
import { dnsLabel, integer, line, list, oneOf, refuse } from "./fields";
import { firewall } from "./firewall";
import { guest } from "./guest";
import { image } from "./image";
import { hostname, kubernetes } from "./kubernetes";
import { libvirt } from "./libvirt";
import { controlPlane, workerPool, workerTemplate } from "./machines";
import { maintenance } from "./maintenance";
import { proxmox, sshHost, sshPort } from "./proxmox";
import { proxy } from "./proxy";
import { seconds } from "./quantities";
import { copyFrom, restoreFrom } from "./recovery";

const network = z.strictObject({
  subnet: cidr.describe("The range that static addresses lie in."),
  gateway: ipAddress.describe("Its router."),
  dns: list(ipAddress)
    .prefault([])
    .describe("Name servers of new machines with a static address. Default: the host's own."),
  searchDomains: list(hostname)
    .optional()
    .describe("The DNS search domains of new machines. Default: the host's own, or those of the lease."),
});

const timeouts = z.strictObject({
  connect: seconds.prefault("5m").describe("For a machine to accept SSH."),
  ready: seconds.prefault("10m").describe("For cloud-init, a download, or a node to become Ready."),
  drain: seconds.prefault("5m").describe("For a node's pods to leave it."),
});

const rotate = z.strictObject({
  agentToken: integer(0, 9999).prefault(0).describe("The token that workers join with."),
  sshKey: integer(0, 9999).prefault(0).describe("The key that kubestead logs in with."),
  kubeconfig: integer(0, 9999).prefault(0).describe("The CA that signs logins, so that no earlier kubeconfig works."),
  serverToken: integer(0, 99)
    .prefault(0)
    .describe("The token that servers join with, and the key that encrypts Secrets."),
  addonTokens: integer(0, 9999)
    .prefault(0)
    .describe("The Proxmox tokens that kubestead makes for the CSI plugin and the autoscaler."),
});

const bastion = z.strictObject({
  host: sshHost.describe("Its name or address."),
  port: sshPort.prefault(22).describe("Its SSH port."),
  user: line().prefault("root").describe("The login."),
  privateKey: privateKey.optional().describe("Its key. Default: the SSH agent."),
  hostKey: hostKey.describe("The bastion's public key, from `ssh-keyscan -t ed25519`."),
});

const KINDS: Record<string, string> = { pvc: "PersistentVolumeClaim", pv: "PersistentVolume", ns: "Namespace" };

const COPY_IT = "copy the entry that the preview's refusal prints";

const nodeReference = line((text) =>
  /^[a-z0-9-]{1,63}(@[0-9a-f]{6})?$/i.test(text) ? text.toLowerCase() : refuse(COPY_IT),
);

/** kubectl's short names are taken too. */
const objectReference = line((text) => {
  const [, kind, name] = /^([a-z]+)((?:\/[^\s/]+){1,2})$/i.exec(text) ?? refuse(COPY_IT);
  return `${Object.hasOwn(KINDS, kind!.toLowerCase()) ? KINDS[kind!.toLowerCase()] : kind}${name}`;
});

const ansible = z.strictObject({
  playbook: line().describe("Path of the playbook."),
  when: oneOf("beforeInstall", "afterReady").prefault("afterReady").describe("When it runs."),
});

/** Every section is optional here, so that a fault in one hides none in another; the rules say which are needed. */
export const schema = z.strictObject({
  name: dnsLabel.describe("Prefix of every VM, file and node name. Default: the stack's name.").optional(),
  proxmox: proxmox.optional().describe("The Proxmox VE hosts."),
  libvirt: libvirt.optional().describe("A libvirt host, in place of `proxmox`."),
  network: network.optional().describe("Needed when any address is static."),
  firewall: firewall.optional().describe("Who may reach the nodes' ports. Default: anyone."),
  proxy: proxy.optional().describe("An HTTP proxy, for machines that have no other way out."),
  image: image.prefault({}).describe("What new machines start from: one of `url`, `file` and `template`."),
  kubernetes: kubernetes.prefault({}).describe("The cluster."),
  guest: guest.prefault({}).describe("Set-up of every machine, clones included."),
  controlPlane: controlPlane.optional().describe("The servers."),
  workers: z
    .record(dnsLabel as z.ZodType<string, string>, workerPool)
    .prefault({})
    .describe("Pools of workers, by name."),
  workerTemplate: workerTemplate.optional().describe("A template whose clones join by themselves."),
  ...addons,
  backup: backup.optional().describe("Backups of every claim's data and of the cluster's objects, in an S3 bucket."),
  restoreFrom: restoreFrom
    .optional()
    .describe("Bring the cluster back from `backup`: a backup's id, once; or `latest`, wherever there is no cluster."),
  copyFrom: copyFrom.optional().describe("Fill a new cluster's claims from the backups of another."),
  maintenance: maintenance.prefault({}).describe("Routine work. Removing a key of it patches and rebuilds nothing."),
  discardVolumesOn: list(nodeReference)
    .prefault([])
    .describe("Consent to lose a node's data, as the refusal prints it: `<node>@<digest>`. An entry is for one loss."),
  discardObjects: list(objectReference)
    .prefault([])
    .describe(
      "The same for a bound claim or volume that an edit of `manifests` or `charts` deletes: `<Kind>/<name>@<digest>`.",
    ),
  rotate: rotate.prefault({}).describe("Raise a number by one to replace that credential."),
  timeouts: timeouts.prefault({}).describe("The longest waits on machines."),
  bastion: bastion.optional().describe("An SSH host through which nodes are reached."),
  ansible: ansible.optional().describe("A playbook to run on the fixed nodes, again whenever it or they change."),
});

/** args.ts spells this out as `ClusterArgs`, with each key's prose. */
export type SchemaInput = z.input<typeof schema>;

/** Settings in normal form, with defaults filled in. */
export type Settings = z.output<typeof schema> & { name: string };
