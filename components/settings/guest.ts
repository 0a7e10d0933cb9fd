import { posix } from "node:path";
import { z } from "zod";
import { passwordHash, privateKey, publicKeys } from "./credentials";
import { flag, KNOWN_LATER, line, list, matching, normal, ONLY_SECRETS, refuse, secret, verbatim } from "./fields";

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

const file = z.strictObject({
  path: line((text) =>
    text.startsWith("/") && !/\/\.{0,2}$/.test(text) ? posix.normalize(text) : refuse("give a file's absolute path"),
  ).describe("Absolute path. Missing folders are made."),
  content: z
    .union([
      z.literal(""),
      secret((text) => (text.includes("\0") ? refuse("text cannot hold a NUL byte") : text)),
      verbatim,
    ])
    .meta({ secret: true, description: "Its text, byte for byte." }),
  mode: mode.prefault("0644").describe("Permissions, in quotes."),
  owner: matching(/^[\w.-]+(:[\w.-]+)?$/, "give user or user:group")
    .prefault("root:root")
    .describe("`user` or `user:group`."),
});

export const guest = z.strictObject({
  user: matching(/^[a-z_][a-z0-9_-]{0,31}$/, "give a Linux user name in lower case, such as ops")
    .prefault("kubestead")
    .describe("The login on every machine, yours and kubestead's. It has sudo."),
  sshKeys: publicKeys.prefault([]).describe("Public keys for that login: a list, or an `authorized_keys` file's text."),
  passwordHash: passwordHash.optional().describe("Its console password, from `openssl passwd -6`."),
  privateKey: privateKey
    .optional()
    .describe("A key that `image.template` already lets in, for one without cloud-init."),
  packages: list(matching(/^[a-z0-9][a-z0-9+.-]+(=[\w.+:~-]+)?$/, "give a package's name, such as nfs-common"))
    .prefault([])
    .describe("Packages to install with apt. Taking one off the list does not uninstall it."),
  files: z.array(file).prefault([]).describe("Files to write. Taking one off the list undoes it."),
  commands: commands.describe("Run by bash as root before the join, and again when the list changes."),
  afterJoin: commands.describe("The same, once the node is Ready."),
  securityUpdates: flag.prefault(true).describe("Install security updates daily with apt. It never reboots."),
  cloudConfig: cloudConfig
    .prefault({})
    .describe("Merged into the cloud-config of each machine, at its first boot only."),
});
