import { isIPv4 } from "node:net";
import type { z } from "zod";
import { fail, messageOf } from "../api/errors";
import { dnsName, flag, integerFrom, matching, oneOf, splitList, text } from "../api/parameters";
import { nicModels, parseDrive, parseNic, parseProperties, printDrive, printNic, type Properties } from "./properties";

type Format = z.ZodType<string | number | boolean, string>;

/** A format given by a function that returns the normal form or throws. */
function checked(normalise: (value: string) => string): Format {
  return text.transform((value, context) => {
    try {
      return normalise(value);
    } catch (error) {
      context.addIssue(`invalid format - ${messageOf(error)}`);
      return value;
    }
  });
}

function only<Parsed extends Properties>(keys: string, properties: Parsed): Parsed {
  const unknown = Object.keys(properties).find((key) => !keys.split(" ").includes(key));
  return unknown ? fail(`${unknown}: property is not defined in schema`) : properties;
}

/** Proxmox checks these, then stores them as they were sent. */
function fields(keys: string, bareKey?: string, check?: (properties: Properties) => void): Format {
  return checked((value) => {
    const properties = only(keys, parseProperties(value, bareKey));
    check?.(properties);
    return value;
  });
}

function drive(ownKeys: string): Format {
  const limits = ["iops", "mbps"].flatMap((unit) => ["", "_rd", "_wr", "_rd_max", "_wr_max"].map((end) => unit + end));
  const keys = `file aio backup cache discard format import-from media replicate ro serial size wwn ${limits.join(" ")}`;
  return checked((value) => printDrive(only(`${keys} ${ownKeys}`, parseDrive(value))));
}

const nic = checked((value) => {
  const keys = `model macaddr bridge firewall link_down mtu queues rate tag trunks ${nicModels.join(" ")}`;
  const parsed = only(keys, parseNic(value));
  if (!/^[\da-f][02468ace](:[\da-f]{2}){5}$/i.test(parsed.macaddr ?? "00:00:00:00:00:00")) {
    fail("macaddr: value does not look like a valid unicast MAC address");
  }
  if (!integerFrom(1, 4094).optional().safeParse(parsed.tag).success) fail("tag: value must be from 1 to 4094");
  return printNic(parsed);
});

const ipConfig = fields("ip gw ip6 gw6", undefined, ({ ip, gw }) => {
  const isCidr = isIPv4(/^(.*)\/([12]?\d|3[0-2])$/.exec(ip ?? "")?.[1] ?? "");
  if (ip && ip !== "dhcp" && !isCidr) fail("ip: value does not look like a valid CIDR network");
  if (gw && !isIPv4(gw)) fail("gw: value does not look like a valid IPv4 address");
  if (gw && !isCidr) fail("gateway specified without a static IP address");
});

const tags = checked((value) => {
  const names = splitList(value.toLowerCase());
  if (names.some((name) => !/^\w[\w+.-]*$/.test(name))) fail("invalid characters in tag");
  return [...new Set(names)].sort().join(";");
});

const sshKeys = checked((value) => {
  if (!/^[-%\w.!~*'()]*$/.test(value)) fail(`invalid urlencoded string: ${value}`);
  const keys = decodeURIComponent(value).split("\n");
  if (keys.some((key) => !/^\s*(#|$)|(ssh|ecdsa|sk)-\S+ AAAA\S+/.test(key))) fail("SSH public key validation error");
  return value;
});

function numbered(prefix: string, count: number, format: Format): Record<string, Format> {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}${index}`, format]));
}

/** The options that the double knows, under the `VM.Config` privilege that guards them. */
const optionsByPrivilege: Record<string, Record<string, Format>> = {
  CPU: {
    cores: integerFrom(1),
    sockets: integerFrom(1),
    vcpus: integerFrom(1),
    cpu: fields("cputype flags hidden hv-vendor-id", "cputype"),
    cpulimit: matching(/^\d+(\.\d+)?$/),
    cpuunits: integerFrom(1, 262144),
    numa: flag,
  },
  // Memory is a string in the API, unlike the other numbers.
  Memory: { memory: integerFrom(16).transform(String), balloon: integerFrom(0), shares: integerFrom(0, 50000) },
  HWType: {
    acpi: flag,
    kvm: flag,
    tablet: flag,
    hotplug: text,
    machine: matching(/^(type=)?(pc|q35|virt)/),
    scsihw: oneOf("lsi", "lsi53c810", "virtio-scsi-pci", "virtio-scsi-single", "megasas", "pvscsi"),
    smbios1: fields("base64 family manufacturer product serial sku uuid version"),
    vga: fields("type memory clipboard", "type"),
    watchdog: fields("model action", "model"),
    audio0: fields("device driver"),
    rng0: fields("source max_bytes period", "source"),
    ...numbered("serial", 4, matching(/^(\/dev\/.+|socket)$/)),
    ...numbered("usb", 14, fields("host mapping usb3", "host")),
    ...numbered("hostpci", 16, fields("host mapping mdev pcie rombar romfile x-vga", "host")),
  },
  Options: {
    name: dnsName,
    description: text.max(8192, "value may only be 8192 characters long").transform((value) => value.trimEnd()),
    tags,
    agent: fields("enabled freeze-fs-on-backup fstrim_cloned_disks type", "enabled"),
    bios: oneOf("seabios", "ovmf"),
    keyboard: matching(/^[a-z]{2}(-[a-z]{2})?$/),
    ostype: matching(/^(other|l24|l26|solaris|w\w+)$/),
    startup: fields("order up down", "order"),
    onboot: flag,
    protection: flag,
    template: flag,
  },
  Disk: {
    boot: fields("order legacy", "legacy"),
    efidisk0: drive("efitype pre-enrolled-keys"),
    tpmstate0: drive("version"),
    ...numbered("ide", 4, drive("ssd")),
    ...numbered("sata", 6, drive("ssd")),
    ...numbered("scsi", 31, drive("iothread queues ssd")),
    ...numbered("virtio", 16, drive("iothread")),
    ...numbered("unused", 32, text),
    ...numbered("virtiofs", 10, text),
  },
  Network: numbered("net", 32, nic),
  Cloudinit: {
    cicustom: fields("meta network user vendor"),
    citype: oneOf("configdrive2", "nocloud", "opennebula"),
    ciuser: text,
    cipassword: text,
    ciupgrade: flag,
    nameserver: text,
    searchdomain: text,
    sshkeys: sshKeys,
    ...numbered("ipconfig", 32, ipConfig),
  },
  root: {
    affinity: text,
    "amd-sev": text,
    arch: text,
    args: text,
    hookscript: text,
    hugepages: text,
    keephugepages: flag,
  },
};

/** The group of an option: the last part of its privilege, or `root` when no token may set it. */
export function groupOf(key: string): string | undefined {
  return Object.keys(optionsByPrivilege).find((group) => key in (optionsByPrivilege[group] ?? {}));
}

/** Every option as an optional parameter, which parses to its normal form. */
export const optionParameters: Record<never, never> = Object.fromEntries(
  Object.values(optionsByPrivilege)
    .flatMap((options) => Object.entries(options))
    .map(([key, format]) => [
      key,
      format.transform((value) => (typeof value === "boolean" ? +value : value)).optional(),
    ]),
);
