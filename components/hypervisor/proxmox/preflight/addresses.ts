import { isIPv4 } from "node:net";
import { covers } from "../../../settings/address-range";
import { withoutPrefix } from "../../../settings/addresses";
import type { Problem } from "../../../settings/problems";
import { callApi } from "../api/client";
import type { Interface, Survey } from "./survey";

/** Loopback, and the resolver that Tailscale runs on each of its own machines. */
const ONLY_ON_THE_HOST = /^(127\.|::1$|100\.100\.100\.100$|fd7a:115c:a1e0::53$)/;

/** A host that does not answer is reported by the check of hosts. */
export async function addressProblems(survey: Survey): Promise<Problem[]> {
  const [clashes, ofDns] = await Promise.all([
    hostsByAddress(survey).then((owners) => [...clashProblems(survey, owners)]),
    Promise.all(survey.inService.map((host) => dnsProblems(survey, host).catch(() => []))),
  ]);
  return [...clashes, ...ofDns.flat()];
}

/** Every host of the Proxmox cluster, listed in the settings or not. */
async function hostsByAddress({ access, inService }: Survey): Promise<Map<string | undefined, string>> {
  const members = await callApi<{ name: string; ip?: string }[]>(access, "GET", "/cluster/status").catch(() => []);
  const owners = new Map(members.map(({ ip, name }) => [ip, name]));
  for (const host of inService) {
    const interfaces = await callApi<Interface[]>(access, "GET", `/nodes/${host}/network`).catch(() => []);
    for (const { address } of interfaces) owners.set(address, host);
  }
  return owners;
}

function* clashProblems(
  { settings, allowances, machines }: Survey,
  owners: Map<string | undefined, string>,
): Iterable<Problem> {
  const clash = (address: string): string => `${address} is the address of the Proxmox host ${owners.get(address)}`;
  const { apiAddress } = settings.kubernetes;
  if (apiAddress && owners.has(withoutPrefix(apiAddress))) {
    const fix = `${clash(withoutPrefix(apiAddress))}; give a free address`;
    yield { path: "kubernetes.apiAddress", warning: apiAddress === allowances.apiAddress, fix };
  }
  for (const value of settings.loadBalancer?.addresses ?? []) {
    const address = [...owners.keys()].find((it) => it && isIPv4(it) && covers(value, it));
    if (address) yield { path: "loadBalancer.addresses", value, fix: `${clash(address)}; give free addresses` };
  }
  for (const { path, name, address, config, cards } of machines) {
    for (const [index, card] of cards.entries()) {
      const taken = withoutPrefix(card.address);
      const about = { path: `${path}.networks[${index}].address` };
      if (owners.has(taken)) yield { ...about, fix: `${clash(taken)}, and ${name} would take it; start elsewhere` };
    }
    if (!address || !owners.has(address)) continue;
    const fix = `${clash(address)}, and ${name} ${config ? "has it too" : "would take it"}; start elsewhere or lower the count`;
    yield { path: `${path}.address`, warning: config !== undefined, fix };
  }
}

/** With no name server of its own, a guest gets the host's. One on DHCP also gets that of its lease. */
async function dnsProblems(survey: Survey, host: string): Promise<Problem[]> {
  const { access, settings, allowances } = survey;
  const heirs = survey.machines.filter((machine) => machine.host === host && machine.address);
  if (heirs.length === 0 || settings.network!.dns.length > 0) return [];
  const { dns1, dns2, dns3 } = await callApi<Record<string, string | undefined>>(access, "GET", `/nodes/${host}/dns`);
  const servers = [dns1, dns2, dns3].filter((server) => server !== undefined);
  if (!servers.every((server) => ONLY_ON_THE_HOST.test(server))) return [];

  // An existing template, or a stack that has worked so far, may resolve names by a way of its own.
  const mayWork =
    allowances.unreachableDns ||
    heirs.every(({ config, settings: own }) => config ?? (own.image ?? settings.image).template);
  const cause = servers.length > 0 ? `cannot reach its name server, ${servers.join(", ")}` : "it has no name server";
  const fix = `guests inherit the DNS of ${host}, and ${cause}; give one that they can reach, such as the router`;
  return [{ path: "network.dns", warning: mayWork, fix }];
}
