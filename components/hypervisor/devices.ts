// How a machine's options and further cards differ from what is wanted.
import { createHash } from "node:crypto";
import { type Card, type ObservedMachine, type Options, type Shape, slotOn } from "./control";

/** Locally administered, and the same after a rebuild. `index` is its place in `networks`. */
export function cardMac(clusterId: string, key: string, index: number): string {
  const digits = createHash("sha256").update(`${clusterId}/${key}/${index}`).digest("hex");
  return `52${digits.slice(0, 10).replace(/../g, ":$&")}`;
}

export function givenOptions(given: Options, disks: { slot: string; given?: Options }[]): Options {
  const ofDisks = disks.flatMap((disk) =>
    Object.entries(disk.given ?? {}).map(([name, it]) => [`${disk.slot}.${name}`, it]),
  );
  return { ...given, ...(Object.fromEntries(ofDisks) as Options) };
}

export function givenTo(machine: ObservedMachine, { devices, disks }: Shape): Options {
  return givenOptions(
    devices?.given ?? {},
    disks.map((disk) => ({ ...disk, slot: slotOn(machine, disk) })),
  );
}

/** An option that the settings have never given stays as it is, whoever has set it. */
export function optionChanges(machine: ObservedMachine, shape: Shape): { name: string; from: string; to: string }[] {
  if (!machine.devices || !shape.devices) return [];
  const [{ options, given: earlier }, given] = [machine.devices, givenTo(machine, shape)];
  return [...new Set([...Object.keys(given), ...earlier])].flatMap((name) => {
    const [from, to] = [options[name], given[name] ?? shape.devices!.otherwise[name.split(".").at(-1)!]!];
    return from === undefined || from === to ? [] : { name, from, to };
  });
}

export function cardChanges(machine: ObservedMachine, shape: Shape): { slot?: string; from?: Card; to?: Card }[] {
  if (!machine.devices || !shape.devices) return [];
  const [present, wanted] = [Object.entries(machine.devices.cards), shape.devices.cards];
  const changed = present
    .map(([slot, from]) => ({ slot, from, to: wanted.find(({ mac }) => mac === from.mac) }))
    .filter(({ from, to }) => !to || inWords(from) !== inWords(to));
  const added = wanted.filter(({ mac }) => !present.some(([, card]) => card.mac === mac));
  return [...changed, ...added.map((to) => ({ to }))];
}

export function deviceEdits(machine: ObservedMachine, shape: Shape): string[] {
  const ofCards = cardChanges(machine, shape).map(({ from, to }) => {
    if (!from) return `a further card on ${inWords(to!)}`;
    return to ? `its card on ${inWords(from)} to ${inWords(to)}` : `without its card on ${inWords(from)}`;
  });
  const ofOptions = optionChanges(machine, shape).map(
    ({ name, from, to }) => `${name.replace(".", " ")} ${from || "unset"} to ${to || "unset"}`,
  );
  return [...ofOptions, ...ofCards];
}

function inWords({ bridge, vlan, mtu }: Card): string {
  return [bridge, vlan && `VLAN ${vlan}`, mtu && `MTU ${mtu}`].filter(Boolean).join(" ");
}
