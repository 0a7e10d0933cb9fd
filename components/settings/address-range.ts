// Apart from the fields that read addresses, since the rollout stores this code in state.
import { IPv4 } from "ipaddr.js";

/** `first-last`, or a CIDR. */
export type AddressRange = string;

export function endsOf(range: AddressRange): [first: string, last: string] {
  if (range.includes("/")) return [range.split("/")[0]!, String(IPv4.broadcastAddressFromCIDR(range))];
  return range.split("-") as [string, string];
}

export function covers(range: AddressRange, address: string): boolean {
  const [first, last] = endsOf(range);
  return numberOf(first) <= numberOf(address) && numberOf(address) <= numberOf(last);
}

export function numberOf(address: string): number {
  return Buffer.from(IPv4.parse(address).toByteArray()).readUInt32BE();
}
