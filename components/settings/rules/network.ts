import { DHCP, isUsable, overlaps, prefixLength, withoutPrefix } from "../addresses";
import { fixedNodes, planMachines } from "../plan";
import type { Problem } from "../problems";
import type { Settings } from "../schema";
import { nodeGroups } from "./groups";

type Network = NonNullable<Settings["network"]>;

/** Ranges that must not overlap, and static addresses that must fit the subnet. */
export function* networkRules(settings: Settings): Iterable<Problem> {
  const { network, kubernetes } = settings;
  const nodes = fixedNodes(planMachines(settings));
  yield* rangeRules(settings, nodes.length);

  const typed = nodeGroups(settings)
    .flatMap(([path, group]) => (group.address ?? []).map((value) => ({ path: `${path}.address`, value })))
    .concat(kubernetes.apiAddress ? [{ path: "kubernetes.apiAddress", value: kubernetes.apiAddress }] : [])
    .filter(({ value }) => value !== DHCP);
  if (!network) {
    if (typed[0]) yield { path: "network", fix: `give subnet and gateway, since ${typed[0].path} is static` };
    return;
  }
  if (!isUsable(network.subnet, network.gateway)) {
    yield { path: "network.gateway", value: network.gateway, fix: `give the router's address in ${network.subnet}` };
  }

  const faulty = new Set<string>();
  for (const { path, value } of typed) {
    const fix = typedAddressFault(value, network);
    if (fix) faulty.add(path);
    if (fix) yield { path, value, fix };
  }
  for (const { path: group, name, address } of nodes) {
    const path = `${group}.address`;
    if (!address || faulty.has(path)) continue;
    const fault = runFault(address, network, kubernetes.apiAddress);
    if (!fault) continue;
    faulty.add(path);
    const value = typed.find((entry) => entry.path === path)?.value;
    yield { path, value, fix: `${name} would get ${address}, ${fault}; start elsewhere or lower the count` };
  }
}

function typedAddressFault(typed: string, { subnet, gateway }: Network): string | undefined {
  const address = withoutPrefix(typed);
  if (!isUsable(subnet, address)) return `it is outside the usable part of the subnet; give an address in ${subnet}`;
  if (address === gateway) return "that is the gateway; give a free address";
  if (typed !== address && prefixLength(typed) !== prefixLength(subnet)) {
    return `the subnet is ${subnet}; drop the prefix length, or correct network.subnet`;
  }
  return undefined;
}

function runFault(address: string, { subnet, gateway }: Network, apiAddress = ""): string | undefined {
  if (!isUsable(subnet, address)) return `which runs past the subnet ${subnet}`;
  if (address === gateway) return "which is the gateway";
  return address === withoutPrefix(apiAddress) ? "which is kubernetes.apiAddress" : undefined;
}

function* rangeRules({ network, kubernetes, controlPlane }: Settings, nodeCount: number): Iterable<Problem> {
  if (!controlPlane) return;
  const { podCidr, serviceCidr } = kubernetes;
  for (const [path, value] of Object.entries({
    "kubernetes.podCidr": podCidr,
    "kubernetes.serviceCidr": serviceCidr,
  })) {
    if (network && overlaps(value, network.subnet)) {
      yield { path, value, fix: `it overlaps the nodes' subnet ${network.subnet}; choose a range apart from it` };
    }
  }
  if (overlaps(podCidr, serviceCidr)) {
    const fix = `it overlaps kubernetes.podCidr ${podCidr}; choose a range apart from it`;
    yield { path: "kubernetes.serviceCidr", value: serviceCidr, reads: ["kubernetes.podCidr"], fix };
  }
  if (2 ** (24 - prefixLength(podCidr)) < nodeCount) {
    yield {
      path: "kubernetes.podCidr",
      value: podCidr,
      fix: `each of ${nodeCount} nodes takes a /24; give a larger range`,
    };
  }
  if (prefixLength(serviceCidr) < 12 || prefixLength(serviceCidr) > 28) {
    yield { path: "kubernetes.serviceCidr", value: serviceCidr, fix: "give a range from /12 to /28" };
  }
}
