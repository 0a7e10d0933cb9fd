import { randomBytes } from "node:crypto";
import { fail } from "../api/errors";

/** The fields of a value such as `local-lvm:8,iothread=1`. */
export type Properties = Record<string, string | undefined>;

/** `bareKey` names the one field that may be given without its name. */
export function parseProperties(value: string | undefined, bareKey?: string): Properties {
  const properties: Properties = {};
  for (const part of (value ?? "").split(",").filter((item) => item.trim())) {
    const [, key = bareKey, field] = /^(?:([^=]+)=)?(.*)$/s.exec(part) ?? [];
    if (!key) fail("value without key, but schema does not define a default key");
    if (!field) fail(`invalid key-value pair '${part}'`);
    if (key in properties) fail(`duplicate key in comma-separated list property: ${key}`);
    properties[key] = field;
  }
  return properties;
}

function print(head: string | undefined, properties: Properties): string {
  const keys = Object.keys(properties).filter((key) => properties[key] !== undefined);
  return [head, ...keys.sort().map((key) => `${key}=${properties[key]}`)].join(",");
}

const units = ["", "K", "M", "G", "T"];

export function parseSize(size: string): number {
  const [, amount, unit = ""] = /^\+?(\d+(?:\.\d+)?)([KMGT])?$/.exec(size) ?? fail(`invalid size '${size}'`);
  return Math.floor(Number(amount) * 1024 ** units.indexOf(unit));
}

function printSize(bytes: number): string {
  const power = units.findLastIndex((_, index) => bytes % 1024 ** index === 0);
  return `${bytes / 1024 ** power}${units[power]}`;
}

export type Drive = Properties & { file: string };

export function isDriveKey(key: string): boolean {
  return /^(ide|sata|scsi|virtio|efidisk|tpmstate)\d+$/.test(key);
}

export function parseDrive(value: string): Drive {
  const { file, volume, ...rest } = parseProperties(value, "file");
  return { ...rest, file: file ?? volume ?? fail("file: property is missing and it is not optional") };
}

export function printDrive({ file, size, ...rest }: Drive): string {
  return print(file, { ...rest, size: size && printSize(parseSize(size)) });
}

export function isCloudInitDrive({ file }: Drive): boolean {
  return /[:-]cloudinit(\.\w+)?$/.test(file);
}

export type Nic = Properties & { model: string };

export const nicModels = ["virtio", "e1000", "e1000e", "rtl8139", "vmxnet3"];

/** Reads both `model=virtio,macaddr=MAC` and the normal form, `virtio=MAC`. */
export function parseNic(value: string): Nic {
  const properties = parseProperties(value, "model");
  const model = properties.model ?? nicModels.find((name) => name in properties) ?? "";
  if (!nicModels.includes(model)) fail(`model: value '${model}' does not have a value in the enumeration`);
  return { ...properties, model, [model]: undefined, macaddr: properties.macaddr ?? properties[model] };
}

/** A NIC without a MAC address gets a random one. */
export function printNic({ model, macaddr, ...rest }: Nic): string {
  const random = randomBytes(3).toString("hex").toUpperCase().replace(/../g, ":$&");
  return print(`${model}=${macaddr ?? `BC:24:11${random}`}`, rest);
}
