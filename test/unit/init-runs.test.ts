import { expect } from "chai";
import fc from "fast-check";
import { type Range, Runs, Subnet } from "../../cli/init/runs";

describe("init's choice of addresses and ids", () => {
  it("gives runs that touch nothing taken, and fails only when there is none", () => {
    const range = fc.tuple(fc.integer({ min: -5, max: 70 }), fc.nat(12)).map(([at, more]): Range => [at, at + more]);
    const lengths = fc.array(fc.integer({ min: 1, max: 9 }), { maxLength: 4 });
    const property = fc.property(fc.array(range, { maxLength: 8 }), lengths, (taken, wanted) => {
      const runs = new Runs([1, 62], taken);
      const busy = [...taken];
      for (const length of wanted) {
        const fits = (start: number) =>
          start >= 1 && start + length <= 63 && busy.every(([first, last]) => last < start || first >= start + length);
        const start = runs.take(length, length);
        if (start === undefined) expect([...Array(63).keys()].filter(fits)).to.eql([]);
        else expect(fits(start)).to.equal(true);
        if (start !== undefined) busy.push([start, start + length - 1]);
      }
    });
    fc.assert(property, { seed: 1 });
  });

  it("leaves room to grow where it can, and does without where it cannot", () => {
    const runs = new Runs([1, 16], [[1, 7]]);
    expect([runs.take(1, 5), runs.take(2, 10), runs.take(2, 10), runs.take(1, 1)]).to.eql([10, 8, 15, undefined]);
  });

  it("assumes a DHCP range in a subnet of any size", () => {
    expect(["192.168.1.0/24", "10.0.0.0/16", "10.0.0.64/27"].map((cidr) => new Subnet(cidr).usualDhcpRange())).to.eql([
      "192.168.1.100-192.168.1.254",
      "10.0.0.100-10.0.255.254",
      "10.0.0.76-10.0.0.94",
    ]);
  });

  it("reads a DHCP range as people type it, and refuses one outside the subnet", () => {
    const field = new Subnet("192.168.1.0/24").dhcpRanges();
    for (const text of ["192.168.1.50-192.168.1.99", "50-99", ".50 - .99", "192.168.1.50-99"]) {
      expect(field.parse(text)).to.eql([[50, 99]]);
    }
    expect(field.parse("None")).to.eql([]);
    for (const text of ["99-50", "50", "50-300", "10.0.0.50-10.0.0.99", "a-b"]) {
      expect(field.safeParse(text).success, text).to.equal(false);
    }
  });
});
