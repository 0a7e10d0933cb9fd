// A machine's further disks and cards, and the board that they are plugged into.
import { posix } from "node:path";
import { z } from "zod";
import { DHCP, hostAddress } from "./addresses";
import { flag, line, normal, oneOf, refuse } from "./fields";
import { bridge, datastore, mtu, vlan } from "./proxmox";
import { diskGib } from "./quantities";

export const MAX_CARDS = 5;

const OF_THE_SYSTEM =
  /^\/(var(\/lib(\/kubestead)?)?|home|root|tmp|(bin|boot|dev|etc|lib|proc|run|sbin|sys|usr)(\/.*)?)?$/;

export const cache = oneOf("none", "directsync", "writethrough", "writeback", "unsafe");

const folder = line((text) => {
  if (!/^\/[\w./+-]*$/.test(text)) refuse("give an absolute path with no blanks, such as /var/lib/longhorn");
  const path = posix.resolve(text);
  return OF_THE_SYSTEM.test(path) ? refuse("that would hide the system's own files; give a folder of its own") : path;
});

export const extraDisk = normal(
  z.strictObject({
    size: diskGib.describe("Its size. It can only grow."),
    datastore: datastore.optional().describe("Its storage. Default: that of the boot disk."),
    cache: cache.optional().describe("In place of the machine's."),
    ssd: flag.optional().describe("In place of the machine's."),
    mount: folder.optional().describe("Where to mount it. It is formatted only if it is blank."),
    filesystem: oneOf("ext4", "xfs").optional().describe("What to format it with. Default: `ext4`."),
  }),
  (disk) => (disk.filesystem && !disk.mount ? refuse("give mount too, or leave filesystem out") : disk),
);

const cardAddress = line((text) => {
  if (text.toLowerCase() === DHCP) return DHCP;
  const address = hostAddress(text);
  return address.includes("/") ? address : refuse(`add its prefix length, as in ${address}/24`);
});

export const card = z.strictObject({
  bridge: bridge.describe("The bridge that it is plugged into."),
  vlan: vlan.optional().describe("Its VLAN tag."),
  mtu: mtu.optional().describe("Its MTU. The bridge must carry it."),
  address: cardAddress
    .prefault(DHCP)
    .describe("`dhcp`, or the first of a run with its prefix, such as `172.16.5.20/24`."),
});

export type CardSettings = z.output<typeof card>;

export const machineType = line((text) => {
  const name = text.toLowerCase().replace(/^i440fx$/, "pc");
  return /^(q35|pc|pc-(q35|i440fx)-\d+\.\d+(\+pve\d+)?)$/.test(name) ? name : refuse("use q35 or pc");
});

export const bios = normal(z.string({ error: "use seabios or ovmf" }).meta({ enum: ["seabios", "ovmf"] }), (text) => {
  if (/^\s*(ovmf|u?efi)\b/i.test(text)) return "ovmf";
  return /^\s*(seabios|bios|legacy)\s*$/i.test(text) ? "seabios" : refuse("use seabios or ovmf");
});
