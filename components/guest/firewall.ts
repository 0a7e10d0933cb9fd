// The variables of firewall.sh.
import { withoutPrefix } from "../settings/addresses";
import { allMachines, planMachines, type PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import type { Variables } from "../shell/variables";

export function firewallVariables(settings: Settings, { role }: PlannedMachine): Variables {
  const { firewall, kubernetes, network, workerTemplate } = settings;
  if (!firewall) return { HAS_FIREWALL: 0 };
  const machines = allMachines(planMachines(settings)).filter((it) => it.role !== "template" || workerTemplate!.join);
  const addresses = machines.flatMap(({ address = "dhcp", cards }) => [address, ...cards.map((card) => card.address)]);
  const fixed = [...addresses, kubernetes.apiAddress ?? []].flat().filter((it) => it !== "dhcp");
  const hasOthers = fixed.length === 0 || addresses.includes("dhcp") || kubernetes.join !== undefined;
  const subnet = network ? [network.subnet] : [];
  return {
    HAS_FIREWALL: 1,
    SSH_SOURCES: firewall.ssh,
    API_SOURCES: firewall.api,
    NODE_PORT_SOURCES: firewall.nodePorts,
    // Nothing tells a clone of a node that is added later.
    FIXED_NODES: role === "template" ? subnet : fixed.map(withoutPrefix),
    OTHER_NODES: firewall.nodes ?? (hasOthers ? subnet : []),
    TRUSTS_OWN_SUBNETS: Number(hasOthers && !firewall.nodes),
    POD_RANGE: kubernetes.podCidr,
    NODE_PORTS: nodePortsOf(settings),
  };
}

function nodePortsOf({ kubernetes: { serverConfig } }: Settings): string {
  return /service-node-port-range\W+(\d+-\d+)/.exec(JSON.stringify(serverConfig))?.[1] ?? "30000-32767";
}
