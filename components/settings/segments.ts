// The networks that nodes are on, and which nodes are on each.
import { contains, DHCP, networkOf, withoutPrefix } from "./addresses";
import { allMachines, planMachines, type PlannedMachine } from "./plan";
import type { Settings } from "./schema";

export interface Segment {
  subnet: string;
  /** The fixed nodes, and the template, that have a card on it. */
  machines: PlannedMachine[];
}

interface Plug {
  machine: PlannedMachine;
  bridge?: string;
  vlan?: number;
  /** Unknown with DHCP. */
  subnet?: string;
}

/** `network.subnet` first, and then those of further cards. A card on DHCP is known by its bridge and VLAN. */
export function segmentsOf(settings: Settings): Segment[] {
  const { network, proxmox, libvirt } = settings;
  const usual = { bridge: proxmox?.bridge ?? libvirt?.bridge, vlan: proxmox?.vlan };
  const plugs = allMachines(planMachines(settings)).flatMap((machine): Plug[] => {
    const { bridge = usual.bridge, vlan = usual.vlan } = machine.settings;
    const further = machine.cards.map(({ address, ...card }) => {
      return { ...card, machine, subnet: address === DHCP ? undefined : networkOf(address) };
    });
    return [{ machine, bridge, vlan, subnet: machine.address && network?.subnet }, ...further];
  });
  const subnets = new Set([network?.subnet, ...plugs.map(({ subnet }) => subnet)]);
  return [...subnets].flatMap((subnet) => {
    const known = plugs.filter((plug) => plug.subnet === subnet);
    const isOnIt = (plug: Plug): boolean =>
      plug.subnet
        ? plug.subnet === subnet
        : (known.length > 0 ? known : [usual]).some((it) => it.bridge === plug.bridge && it.vlan === plug.vlan);
    return subnet ? { subnet, machines: [...new Set(plugs.filter(isOnIt).map(({ machine }) => machine))] } : [];
  });
}

export function segmentWith(segments: Segment[], address: string): Segment | undefined {
  return segments.find(({ subnet }) => contains(subnet, withoutPrefix(address)));
}
