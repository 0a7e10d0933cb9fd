import { IPv4, IPv6 } from "ipaddr.js";
import { type AddressRange, numberOf } from "./address-range";
import { type Field, line, refuse, type Scalar } from "./fields";

export const DHCP = "dhcp";

/** No machine on a network can have these. */
const NOT_A_HOST = ["unspecified", "loopback", "multicast", "broadcast"];

/** Gives `a.b.c.d`, or `a.b.c.d/n` if a prefix length or a netmask follows. */
function readAddress(text: string, example: string): string {
  if (IPv6.isValid(withoutPrefix(text))) refuse(`IPv6 is not supported; give ${example}`);
  const [address = "", suffix, ...rest] = text.split(/[\s/]+/);
  if (!IPv4.isValidFourPartDecimal(address) || rest.length > 0) refuse(`give ${example}`);
  if (NOT_A_HOST.includes(IPv4.parse(address).range())) refuse(`no other machine can reach that; give ${example}`);
  if (suffix === undefined) return address;
  const length = IPv4.isValidFourPartDecimal(suffix) ? IPv4.parse(suffix).prefixLengthFromSubnetMask() : suffix;
  return IPv4.isValidCIDRFourPartDecimal(`${address}/${length}`) ? `${address}/${length}` : refuse(`give ${example}`);
}

export const ipAddress: Field<string, Scalar> = line((text) =>
  withoutPrefix(readAddress(text, "an IPv4 address such as 192.168.100.1")),
);

/** An address, with or without its prefix length. The rules compare that length with the subnet's. */
export function hostAddress(text: string): string {
  if (/^[\d.]+ ?- ?[\d.]+$/.test(text)) refuse("give only the first address of a run; the count says how many follow");
  return readAddress(text, "an IPv4 address such as 192.168.100.10");
}

export const cidr: Field<string, Scalar> = line((text) => {
  const range = readAddress(text, "an IPv4 range such as 192.168.100.0/24");
  return range.includes("/") ? networkOf(range) : refuse(`add its prefix length, as in ${range}/24`);
});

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

export const addressRange: Field<AddressRange, Scalar> = line((text) => {
  const example = "a range such as 192.168.100.240-192.168.100.250, or 192.168.100.240/29";
  const [start = "", end = start, ...rest] = text.split(/\s*[-–—]\s*/);
  const first = readAddress(start, example);
  if (first.includes("/") && text === start)
    return networkOf(first) === first
      ? first
      : refuse(`that covers all of ${networkOf(first)}; give that, or first-last`);
  // As in 192.168.100.240-250.
  const last = readAddress(/^\d+$/.test(end) ? first.replace(/\d+$/, end) : end, example);
  if (rest.length > 0 || `${first}${last}`.includes("/")) refuse(`give ${example}`);
  return numberOf(first) <= numberOf(last)
    ? `${first}-${last}`
    : refuse("it runs backwards; give the lower address first");
});
