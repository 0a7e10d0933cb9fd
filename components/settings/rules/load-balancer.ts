import { type AddressRange, covers, endsOf } from "../address-range";
import { contains, DHCP, isUsable, withoutPrefix } from "../addresses";
import { planGroup, SERVERS } from "../plan";
import type { Problem } from "../problems";
import type { Settings } from "../schema";
import { segmentsOf } from "../segments";

/** The preflight checks the hosts' addresses. */
export function* loadBalancerRules(settings: Settings): Generator<Problem, void, void> {
  const { loadBalancer, network } = settings;
  if (!loadBalancer) return;
  if (!network) return yield { path: "network", fix: "give subnet and gateway, since loadBalancer is set" };
  const [taken, segments] = [takenAddresses(settings), segmentsOf(settings)];
  const subnets = segments.map(({ subnet }) => subnet);
  for (const [index, value] of loadBalancer.addresses.entries()) {
    const clash = taken.find(([address]) => covers(value, address));
    const other = loadBalancer.addresses.slice(0, index).find((earlier) => overlap(earlier, value));
    const fix = [
      !subnets.some((subnet) => liesIn(subnet, value)) &&
        `it leaves the usable part of the subnet; give addresses in ${subnets.join(" or ")}`,
      clash && `it covers ${clash[0]}, which is ${clash[1]}; give free addresses`,
      other && `it overlaps ${other}; list each address once`,
    ].find(Boolean);
    if (fix) yield { path: "loadBalancer.addresses", value, reads: ["network"], fix };
  }
}

/** A CIDR at either end of the subnet holds an address that nobody can have. The pool leaves that out. */
function liesIn(subnet: string, range: AddressRange): boolean {
  const ends = endsOf(range);
  return ends.every((end) => contains(subnet, end)) && (ends[0] !== ends[1] || isUsable(subnet, ends[0]));
}

function overlap(one: AddressRange, other: AddressRange): boolean {
  return covers(one, endsOf(other)[0]) || covers(other, endsOf(one)[0]);
}

/** A gap that `remove` leaves in a run counts too, since it may be filled again. */
function takenAddresses(settings: Settings): [address: string, holder: string][] {
  const { network, kubernetes, controlPlane, workers } = settings;
  const nodes = [
    ...(controlPlane ? planGroup(settings, SERVERS, controlPlane, "server") : []),
    ...Object.entries(workers).flatMap(([pool, group]) => planGroup(settings, pool, group, "worker")),
  ];
  const all: [string | undefined, string][] = [
    [network!.gateway, "the gateway"],
    [kubernetes.apiAddress, "kubernetes.apiAddress"],
    ...network!.dns.map((address): [string, string] => [address, "a name server"]),
    ...nodes.map(({ address, name }): [string | undefined, string] => [address, `the address of ${name}`]),
    ...nodes.flatMap(({ cards, name }) =>
      cards.flatMap(({ address }): [string, string][] =>
        address === DHCP ? [] : [[address, `an address of ${name}`]],
      ),
    ),
  ];
  return all.flatMap(([address, holder]) => (address ? [[withoutPrefix(address), holder]] : []));
}
