// What the scripts that set up a guest are told. Each function takes its group's own settings.
import type { Birth } from "../distribution/contract";
import type { Devices } from "../hypervisor/hypervisor";
import type { PlannedMachine } from "../settings/plan";
import { proxyEnvironment, proxyOf, proxySecrets } from "../settings/proxy-environment";
import type { Settings } from "../settings/schema";
import type { Variables } from "../shell/variables";
import { fileList, wayOutFiles } from "./egress";
import { firewallVariables } from "./firewall";
import { ownedPathsOf } from "./owned-files";

/** One machine, or any clone of the template, before it is part of a cluster. */
export interface DesiredGuest {
  settings: Settings;
  machine: PlannedMachine;
  /** Every key that may log in. */
  keys: string[];
  devices: Devices;
  birth: Birth;
}

export function guestVariables({ settings, machine, keys, devices }: DesiredGuest): Variables {
  const { guest } = settings;
  const owned = ownedPathsOf(settings, machine);
  const proxy = proxyOf(settings);
  return {
    SECRETS: guestSecrets(settings),
    LOGIN: guest.user,
    KEYS: keys,
    PASSWORD_HASH: guest.passwordHash ?? "",
    BASE_PACKAGES: ["qemu-guest-agent", ...(guest.securityUpdates ? ["unattended-upgrades"] : [])],
    SECURITY_UPDATES: Number(guest.securityUpdates),
    PACKAGES: guest.packages,
    GUEST_FILES: guest.files.flatMap(({ path, mode, owner, content, source }) =>
      owned.includes(path) ? [] : [path, mode, owner, content === undefined ? "base64" : "text", content ?? source!],
    ),
    OWNED_FILES: owned,
    COMMANDS: guest.commands,
    AFTER_JOIN: guest.afterJoin,
    PROXY: Object.entries(proxy ? proxyEnvironment(proxy) : {}).map((pair) => pair.join("=")),
    WAY_OUT_FILES: fileList(wayOutFiles(settings)),
    ...firewallVariables(settings, machine),
    HAS_DEVICES: 1,
    CARDS: machine.cards.flatMap(({ address, mtu = "" }, index) => [devices.macs[index] ?? "", address, String(mtu)]),
    MOUNTS: machine.settings.extraDisks.flatMap(({ mount, filesystem = "" }, index) =>
      mount ? [String(index), mount, filesystem, devices.disks[index]!.join(" ")] : [],
    ),
  };
}

export function guestSecrets(settings: Settings): string[] {
  const { passwordHash } = settings.guest;
  return [...(passwordHash ? [passwordHash] : []), ...proxySecrets(settings)];
}
