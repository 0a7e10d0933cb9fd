// A VM's options and further cards, as its config has them.
import type { Card, ObservedDevices, ObservedMachine, Options, Shape, WantedDevices } from "../../control";
import { cardChanges, cardMac, givenTo, optionChanges } from "../../devices";
import { remarkIn, withRemark } from "../../vm-notes";
import type { VmConfig } from "./client";
import { diskSlotsOf } from "./drives";
import { ownershipLineIn } from "./ownership";

/** What Proxmox takes an option for when the config lacks it. */
export const UNSET: Options = { machine: "pc", bios: "seabios", numa: "0", mtu: "", cache: "none", ssd: "0" };

const CARD_SLOTS = Array.from({ length: 31 }, (_, index) => `net${index + 1}`);

function propertyIn(value = "", name: string): string | undefined {
  return new RegExp(`,${name}=([^,]+)`).exec(value)?.[1];
}

function withProperties(value: string, properties: Record<string, string | number | undefined>): string {
  const others = value.split(",").filter((part) => !(part.split("=")[0]! in properties));
  return [...others, ...Object.entries(properties).flatMap(([name, it]) => (it ? `${name}=${it}` : []))].join();
}

export function boardOf({ machine = "", bios = UNSET.bios! }: VmConfig): Options {
  return { machine: /(?:^|type=)((?:pc|q35)[^,]*)/.exec(machine)?.[1] ?? UNSET.machine!, bios };
}

/** `line` is ours in its notes. */
export function readDevices(config: VmConfig, line: string, clusterId: string, key: string): ObservedDevices {
  const ofDisks = diskSlotsOf(config).flatMap((slot) =>
    ["cache", "ssd"].map((name) => [`${slot}.${name}`, propertyIn(config[slot], name) ?? UNSET[name]!]),
  );
  const cards = CARD_SLOTS.flatMap((slot): [string, Card][] => {
    const mac = /(\w\w:){5}\w\w/.exec(config[slot] ?? "")?.[0].toLowerCase();
    if (!mac || !CARD_SLOTS.some((_, index) => cardMac(clusterId, key, index) === mac)) return [];
    const [vlan, mtu] = ["tag", "mtu"].map((name) => Number(propertyIn(config[slot], name)) || undefined);
    return [[slot, { mac, bridge: propertyIn(config[slot], "bridge") ?? "", vlan, mtu }]];
  });
  const others = { numa: String(config.numa ?? UNSET.numa), mtu: propertyIn(config.net0, "mtu") ?? UNSET.mtu! };
  return {
    options: { ...boardOf(config), ...others, ...(Object.fromEntries(ofDisks) as Options) },
    given: remarkIn(line, "sets")?.split(";") ?? [],
    cards: Object.fromEntries(cards),
  };
}

export function withGiven(line: string, given: Options): string {
  return withRemark(line, "sets", Object.keys(given).join(";"));
}

function efiDiskOn({ datastore }: WantedDevices): string {
  return `${datastore}:1,efitype=4m`;
}

/** Only q35 starts with a PCI Express device. */
function withoutExpress(config: VmConfig, machine: string): Options {
  const slots = Object.keys(config).filter((it) => it.startsWith("hostpci") && propertyIn(config[it], "pcie"));
  const edits = slots.map((slot) => [slot, withProperties(config[slot]!, { pcie: undefined })] as const);
  return machine.includes("q35") ? {} : Object.fromEntries(edits);
}

/** The board that a new VM would get, with blank EFI variables. */
export function boardEdit(config: VmConfig, devices: WantedDevices): Options {
  const [present, { machine, bios }] = [boardOf(config), { ...devices.otherwise, ...devices.given }];
  return {
    ...(machine !== present.machine && { machine, ...withoutExpress(config, machine!) }),
    ...(bios !== present.bios && { bios }),
    ...(bios === "ovmf" && { efidisk0: efiDiskOn(devices) }),
  };
}

/** One edit of the config that gives a VM what it lacks. Empty if it lacks nothing. */
export function deviceEdit(config: VmConfig, machine: ObservedMachine, shape: Shape): Record<string, string> {
  const edit: Record<string, string> = {};
  for (const { name, to } of optionChanges(machine, shape)) {
    const [option, property] = name === "mtu" ? ["net0", name] : (name.split(".") as [string, string?]);
    const value = property && to === UNSET[property] ? undefined : to;
    edit[option] = property ? withProperties(edit[option] ?? config[option]!, { [property]: value }) : to;
  }
  if (edit.bios === "ovmf" && !config.efidisk0) edit.efidisk0 = efiDiskOn(shape.devices!);
  if (edit.machine) Object.assign(edit, withoutExpress(config, edit.machine));

  const free = CARD_SLOTS.filter((slot) => !config[slot]);
  for (const { slot = free.shift()!, to } of cardChanges(machine, shape)) {
    if (to)
      edit[slot] = withProperties(config[slot] ?? `virtio=${to.mac}`, { bridge: to.bridge, tag: to.vlan, mtu: to.mtu });
    else edit.delete = edit.delete ? `${edit.delete},${slot}` : slot;
  }

  const line = ownershipLineIn(config.description!);
  const noted = withGiven(line, givenTo(machine, shape));
  return Object.keys(edit).length > 0 ? { ...edit, description: config.description!.replace(line, noted) } : {};
}
