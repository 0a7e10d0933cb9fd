import { posix } from "node:path";
import { z } from "zod";
import { certificates } from "./certificates";
import { passwordHash, privateKey, publicKeys } from "./credentials";
import { flag, KNOWN_LATER, line, list, matching, normal, ONLY_SECRETS, refuse, secret, verbatim } from "./fields";
import { readBytes } from "./local-files";

const commands = normal(
  z.union(
    [
      verbatim,
      z.array(z.string({ error: "give each command as text in quotes; YAML reads `a: b` as a map" }).pipe(verbatim)),
    ],
    {
      error: "give a list of shell commands",
    },
  ),
  (value) => [value].flat(),
).prefault([]);

const mode = normal(
  z.string({ error: 'put the mode in quotes, such as "0644"; YAML may read it as octal' }),
  (text) => {
    const digits = /^(?:0o?)?([0-7]{3,4})$/.exec(text.trim())?.[1];
    return digits ? digits.padStart(4, "0") : refuse('give an octal mode such as "0644"');
  },
);

/** kubestead adds to these lists, and would overwrite anything else. */
const CLOUD_CONFIG_LISTS = ["packages", "runcmd", "write_files"];

const cloudConfig = normal(
  z.record(z.string(), z.unknown(), { error: "give cloud-config keys as a map, not as text" }),
  (config) => {
    if (JSON.stringify(config).includes(JSON.stringify(KNOWN_LATER))) refuse(ONLY_SECRETS);
    const notList = CLOUD_CONFIG_LISTS.find((key) => key in config && !Array.isArray(config[key]));
    return notList ? refuse(`give ${notList} as a list`) : config;
  },
);

/** A snippet holds these in base64, and Proxmox takes 1 MiB. */
export const LARGEST_SOURCES_KIB = 512;

const fileFields = z.strictObject({
  path: line((text) =>
    text.startsWith("/") && !/\/\.{0,2}$/.test(text) ? posix.normalize(text) : refuse("give a file's absolute path"),
  ).describe("Absolute path. Missing folders are made."),
  content: z
    .union([
      z.literal(""),
      secret((text) => (text.includes("\0") ? refuse("text cannot hold a NUL byte") : text)),
      verbatim,
    ])
    .meta({ secret: true, description: "Its text, byte for byte." })
    .optional(),
  source: line((path) => readBytes(path, LARGEST_SOURCES_KIB).toString("base64"))
    .optional()
    .describe("In place of `content`: the path of a file on the machine that runs Pulumi."),
  mode: mode.prefault("0644").describe("Permissions, in quotes."),
  owner: matching(/^[\w.-]+(:[\w.-]+)?$/, "give user or user:group")
    .prefault("root:root")
    .describe("`user` or `user:group`."),
});

/** In normal form, `source` is that file's bytes in base64. */
const file = normal(fileFields, (given) =>
  (given.content === undefined) === (given.source === undefined) ? refuse("give content or source") : given,
);

const packages = list(matching(/^[a-z0-9][a-z0-9+.-]+(=[\w.+:~-]+)?$/, "give a package's name, such as nfs-common"));

export const guest = z.strictObject({
  user: matching(/^[a-z_][a-z0-9_-]{0,31}$/, "give a Linux user name in lower case, such as ops")
    .prefault("kubestead")
    .describe("The login on every machine, yours and kubestead's. It has sudo."),
  sshKeys: publicKeys
    .prefault([])
    .describe("Public keys for that login: keys or paths of `.pub` files, or an `authorized_keys` file's text."),
  passwordHash: passwordHash.optional().describe("Its console password, from `openssl passwd -6`."),
  privateKey: privateKey
    .optional()
    .describe("A key that `image.template` already lets in, for one without cloud-init."),
  packages: packages
    .prefault([])
    .describe("Packages to install with apt. Taking one off the list does not uninstall it."),
  files: z.array(file).prefault([]).describe("Files to write. Taking one off the list undoes it."),
  commands: commands.describe("Run by bash as root before the join, and again when the list changes."),
  afterJoin: commands.describe("The same, once the node is Ready."),
  securityUpdates: flag.prefault(true).describe("Install security updates daily with apt. It never reboots."),
  cloudConfig: cloudConfig
    .prefault({})
    .describe("Merged into the cloud-config of each machine, at its first boot only."),
  trustedCas: certificates
    .optional()
    .describe("Private CAs of a proxy, a mirror or a registry: PEM texts, or paths of their files."),
});

export const groupGuest = guest.omit({ user: true, privateKey: true }).extend({
  securityUpdates: flag.optional().describe("In place of the cluster's."),
});

export type GuestSettings = z.output<typeof guest>;

/** The group's lists come after the cluster's. Its file takes the place of one at the same path. */
export function guestWith(ours: GuestSettings, own: z.output<typeof groupGuest>): GuestSettings {
  const isKept = ({ path }: { path: string }): boolean => !own.files.some((other) => other.path === path);
  const isPinned = (name: string): boolean => own.packages.some((it) => it.split("=")[0] === name.split("=")[0]);
  const { passwordHash = ours.passwordHash, securityUpdates = ours.securityUpdates, trustedCas } = own;
  return {
    ...ours,
    sshKeys: [...new Set([...ours.sshKeys, ...own.sshKeys])],
    passwordHash,
    packages: [...ours.packages.filter((name) => !isPinned(name)), ...own.packages],
    files: [...ours.files.filter(isKept), ...own.files],
    commands: [...ours.commands, ...own.commands],
    afterJoin: [...ours.afterJoin, ...own.afterJoin],
    securityUpdates,
    cloudConfig: laidOver(ours.cloudConfig, own.cloudConfig),
    ...(trustedCas && { trustedCas: [...new Set([...(ours.trustedCas ?? []), ...trustedCas])] }),
  };
}

/** Lists are joined, and any other value is replaced. */
export function laidOver<Value>(
  base: Record<string, Value>,
  overlay: Record<string, Value>,
  isList = (_key: string): boolean => false,
): Record<string, Value> {
  const laid = Object.entries(overlay).map(([key, value]) => {
    const areJoined = key in base && (isList(key) || Array.isArray(base[key]) || Array.isArray(value));
    return [key, areJoined ? [base[key], value].flat() : value];
  });
  return { ...base, ...(Object.fromEntries(laid) as Record<string, Value>) };
}

/** A reboot that a script of the user's hides is survived too, but with no drain before it. */
export function asksForReboot(commands: string[]): boolean {
  return commands.some((command) => /(^|[\s;&|(/])(reboot(?![\w.-])|shutdown\s[^\n;&|]*(-r|--reboot)\b)/.test(command));
}
