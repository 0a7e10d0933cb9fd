import { DHCP, isUsable, networkOf, overlaps, withoutPrefix } from "../addresses";
import { allGroups, groupSettings } from "../group-settings";
import type { MachineSettings } from "../machines";
import { fixedNodes, planMachines } from "../plan";
import type { Problem } from "../problems";
import type { Settings } from "../schema";

/** The further cards of `networks`. */
export function* cardRules(settings: Settings): Iterable<Problem> {
  for (const [path, group] of allGroups(settings)) yield* overlapRules(settings, path, group);
  yield* runRules(settings);
}

/** A machine would have two routes to such a range, and use only one. */
function* overlapRules(settings: Settings, group: string, { networks = [], vlan }: MachineSettings): Iterable<Problem> {
  const { network, kubernetes, proxmox, libvirt } = groupSettings(settings, { path: group });
  const ranges = Object.entries({
    "network.subnet": network?.subnet,
    "kubernetes.podCidr": kubernetes.podCidr,
    "kubernetes.serviceCidr": kubernetes.serviceCidr,
  });
  const segments = [`${(proxmox ?? libvirt)?.bridge} ${vlan ?? proxmox?.vlan}`];
  for (const [index, card] of networks.entries()) {
    const about = { path: `${group}.networks[${index}].address`, value: card.address };
    const segment = `${card.bridge} ${card.vlan}`;
    if (card.address === DHCP) {
      const fix = "another card is on that bridge and VLAN, so its lease would overlap; choose another network";
      if (segments.includes(segment)) yield { ...about, fix };
    } else if (group === "workerTemplate") {
      yield { ...about, fix: "every clone would have that address; use dhcp" };
    } else {
      const clash = ranges.find(([, range]) => range && overlaps(range, networkOf(card.address)));
      if (clash) yield { ...about, fix: `it overlaps ${clash.join(", ")}; choose a range apart from it` };
      ranges.push([`networks[${index}]`, networkOf(card.address)]);
    }
    segments.push(segment);
  }
}

function* runRules(settings: Settings): Iterable<Problem> {
  const holders = new Map<string, string>();
  const faulty = new Set<string>();
  for (const { path: group, name, cards, settings: own } of fixedNodes(planMachines(settings))) {
    for (const [index, card] of cards.entries()) {
      const [path, value] = [`${group}.networks[${index}].address`, own.networks![index]!.address];
      if (value === DHCP || faulty.has(path)) continue;
      const [address, subnet] = [withoutPrefix(card.address), networkOf(value)];
      const holder = holders.get(address);
      holders.set(address, name);
      if (!holder && isUsable(subnet, address)) continue;
      faulty.add(path);
      const fault = holder ? `which ${holder} has too` : `which is outside the usable part of ${subnet}`;
      yield { path, value, fix: `${name} would get ${address}, ${fault}; start elsewhere or lower the count` };
    }
  }
}
