// Finds runs of free addresses and ids. Pure.
import { IPv4 } from "ipaddr.js";
import { addressAfter, contains, prefixLength, withoutPrefix } from "../../components/settings/addresses";
import { type Field, line, refuse, type Scalar } from "../../components/settings/fields";

/** Both ends count. */
export type Range = [first: number, last: number];

/** Hands out runs of the numbers in a range, each number once. */
export class Runs {
  private readonly taken: Range[];

  constructor(
    private readonly within: Range,
    taken: Range[],
  ) {
    this.taken = [...taken];
  }

  /** The start of a free run. Where there is space, it starts on a round number and has room to grow to `roomy`. */
  take(needed: number, roomy: number): number | undefined {
    return this.claim(roomy, 10) ?? this.claim(roomy, 1) ?? this.claim(needed, 1);
  }

  private claim(length: number, step: number): number | undefined {
    const roundUp = (start: number): number => Math.ceil(start / step) * step;
    for (let start = roundUp(this.within[0]); start + length - 1 <= this.within[1];) {
      const obstacle = this.taken.find(([first, last]) => first < start + length && last >= start);
      if (!obstacle) {
        this.taken.push([start, start + length - 1]);
        return start;
      }
      start = roundUp(obstacle[1] + 1);
    }
    return undefined;
  }
}

/** A subnet's addresses, counted from its first. */
export class Subnet {
  readonly usable: Range;

  constructor(readonly cidr: string) {
    this.usable = [1, 2 ** (32 - prefixLength(cidr)) - 2];
  }

  addressAt(offset: number): string {
    return addressAfter(withoutPrefix(this.cidr), offset);
  }

  offsetOf(address: string): number {
    const number = (text: string): number => Buffer.from(IPv4.parse(text).toByteArray()).readUInt32BE();
    return number(address) - number(withoutPrefix(this.cidr));
  }

  /** Many routers start at .100 and stop at .199 or .254. A smaller subnet gets the same share. */
  usualDhcpRange(): string {
    const last = this.usable[1];
    return `${this.addressAt(Math.min(100, Math.ceil((last * 100) / 254)))}-${this.addressAt(last)}`;
  }

  /** Reads `FIRST-LAST` or `none`. A bare number stands for an address's last part. */
  dhcpRanges(): Field<Range[], Scalar> {
    return line((text): Range[] => {
      if (text.toLowerCase() === "none") return [];
      const ends = text.split(/\s*-\s*/).map((end) => end.replace(/^\.?(?=\d+$)/, this.cidr.replace(/\d+\/.*/, "")));
      if (ends.length === 2 && ends.every((end) => IPv4.isValidFourPartDecimal(end) && contains(this.cidr, end))) {
        const [first, last] = ends.map((end) => this.offsetOf(end)) as Range;
        if (first <= last) return [[first, last]];
      }
      return refuse(`give the first and last address, such as ${this.usualDhcpRange()}, or none`);
    });
  }
}
