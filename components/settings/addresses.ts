import { IPv4 } from "ipaddr.js";
import { type Field, line, refuse, type Scalar } from "./fields";

export const DHCP = "dhcp";

export const ipAddress: Field<string, Scalar> = line((text) =>
  IPv4.isValidFourPartDecimal(text) ? text : refuse("give an IPv4 address such as 192.168.100.1"),
);

/** An address, with or without its prefix length. The rules compare that length with the subnet's. */
export function hostAddress(text: string): string {
  if (IPv4.isValidFourPartDecimal(text) || IPv4.isValidCIDRFourPartDecimal(text)) return text;
  return refuse("give an IPv4 address such as 192.168.100.10");
}

export const cidr: Field<string, Scalar> = line((text) =>
  IPv4.isValidCIDRFourPartDecimal(text) ? networkOf(text) : refuse("give an IPv4 range such as 192.168.100.0/24"),
);

export function networkOf(range: string): string {
  return `${IPv4.networkAddressFromCIDR(range).toString()}/${prefixLength(range)}`;
}

export function prefixLength(range: string): number {
  return IPv4.parseCIDR(range)[1];
}

export function withoutPrefix(address: string): string {
  return address.replace(/\/.*/, "");
}

export function contains(range: string, address: string): boolean {
  return IPv4.parse(address).match(IPv4.parseCIDR(range));
}

/** In the range, and neither its first nor its broadcast address. */
export function isUsable(range: string, address: string): boolean {
  const ends = [IPv4.networkAddressFromCIDR(range), IPv4.broadcastAddressFromCIDR(range)].map(String);
  return contains(range, address) && !ends.includes(address);
}

export function overlaps(one: string, other: string): boolean {
  return contains(one, withoutPrefix(other)) || contains(other, withoutPrefix(one));
}

export function addressAfter(address: string, steps: number): string {
  const bytes = Buffer.from(IPv4.parse(address).toByteArray());
  bytes.writeUInt32BE((bytes.readUInt32BE() + steps) >>> 0);
  return bytes.join(".");
}
