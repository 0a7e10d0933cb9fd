// The servers, each pool and the template may set some things for themselves.
import { digest } from "./digest";
import { guestWith, laidOver } from "./guest";
import type { ImageSettings } from "./image";
import type { MachineSettings } from "./machines";
import type { Settings } from "./schema";

/** By the path of its settings. */
export function allGroups({ controlPlane, workers, workerTemplate }: Settings): [string, MachineSettings][] {
  const pools = Object.entries(workers).map(([pool, group]) => [`workers.${pool}`, group] as const);
  const groups = [["controlPlane", controlPlane] as const, ...pools, ["workerTemplate", workerTemplate] as const];
  return groups.flatMap(([path, group]) => (group ? [[path, group]] : []));
}

function groupAt(settings: Settings, path: string): MachineSettings {
  const [section, pool] = path.split(".");
  return (pool ? settings.workers[pool] : settings[section as "controlPlane" | "workerTemplate"])!;
}

/** The cluster's settings as they are for one group's machines. Never give it its own result: lists would double. */
export function groupSettings(settings: Settings, { path }: { path: string }): Settings {
  const { proxmox, libvirt, kubernetes } = settings;
  const { image = settings.image, guest, agentConfig, bridge, mtu, diskDatastore } = groupAt(settings, path);
  const section = path === "controlPlane" ? "serverConfig" : "agentConfig";
  const options = agentConfig && laidOver(kubernetes[section], agentConfig, (key) => key.endsWith("-arg"));
  return {
    ...settings,
    image,
    guest: guest ? guestWith(settings.guest, guest) : settings.guest,
    kubernetes: options ? { ...kubernetes, [section]: options } : kubernetes,
    proxmox: proxmox && {
      ...proxmox,
      ...(bridge && { bridge }),
      ...(mtu && { mtu }),
      ...(diskDatastore && { diskDatastore }),
    },
    libvirt: libvirt && bridge ? { ...libvirt, bridge, network: undefined } : libvirt,
  };
}

/** Where a group's value comes from, for a message. */
export function originOf(
  { path, settings }: { path: string; settings: MachineSettings },
  key: "image" | "bridge" | "diskDatastore",
): string {
  if (settings[key]) return `${path}.${key}`;
  return key === "image" ? key : `proxmox.${key}`;
}

/** The cluster's, and each group's own, by path. */
export function allGiven<Key extends "image" | "guest">(
  settings: Settings,
  key: Key,
): [string, Settings[Key] | NonNullable<MachineSettings[Key]>][] {
  const own = allGroups(settings).flatMap(([path, group]): [string, NonNullable<MachineSettings[Key]>][] =>
    group[key] ? [[`${path}.${key}`, group[key]]] : [],
  );
  return [[key, settings[key]], ...own];
}

/** Those that some group starts from, each once, by path. */
export function imagesInUse(settings: Settings): [string, ImageSettings][] {
  const used = allGroups(settings).map(([, group]) => digest(group.image ?? settings.image));
  const all = allGiven(settings, "image").map((entry) => ({ entry, id: digest(entry[1]) }));
  return all.flatMap(({ entry, id }, index) =>
    used.includes(id) && all.findIndex((other) => other.id === id) === index ? [entry] : [],
  );
}

/** Ends the names of an image's resources. Empty for the cluster's own. */
export function imageSuffix(settings: Settings, image: ImageSettings): string {
  return digest(image) === digest(settings.image) ? "" : `_${digest(image).slice(0, 8)}`;
}
