import { createHash } from "node:crypto";
import { distributionOf } from "../distribution";
import { type Member, type NodeFile, SNAPSHOT_FOLDER } from "../distribution/contract";
import { withoutPrefix } from "../settings/addresses";
import { type Inherited, withoutInherited } from "../settings/inherited";
import { hardwareOf } from "../settings/machines";
import { planMachines, type PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import type { Variables } from "../shell/script";
import { stepScript } from "../shell/step";

/** A member, and the rest of what is wanted on it. */
export interface DesiredNode extends Member {
  /** Every key that may log in. */
  keys: string[];
  /** Counts up when certificates are due for renewal. */
  certificatePeriod: number;
  inherited?: Inherited;
}

export function hostKeyScript(settings: Settings, machine: PlannedMachine): string {
  return stepScript("print_host_key", ["node/host-key"], settings, { NODE: machine.name });
}

export function snapshotFolderScript(settings: Settings, machine: PlannedMachine): string {
  const variables = { NODE: machine.name, LOGIN: settings.guest.user, SNAPSHOT_FOLDER };
  return stepScript("make_snapshot_folder", ["node/prepare"], settings, variables);
}

export function prepareScript(settings: Settings, machine: PlannedMachine, keys: string[], serverSecret = ""): string {
  const distribution = distributionOf(settings);
  return stepScript(
    "prepare",
    ["node/guest", "node/download", "node/drop-ins", "node/prepare", distribution.scripts.node],
    settings,
    {
      NODE: machine.name,
      ROLE: machine.role,
      SECRETS: [...guestSecrets(settings), serverSecret].filter(Boolean),
      SERVER_SECRET: serverSecret,
      // A recovery trusts what this step prints, so it runs again when one begins.
      NONCE: Number(machine.role === "server" && settings.controlPlane!.serverToken !== undefined),
      DROP_INS: fileList(distribution.dropIns(settings, machine)),
      VERSION: distribution.release(settings),
      ...guestVariables(settings, keys),
      ...distribution.downloadVariables(settings),
    },
  );
}

export function bootstrapScript(desired: DesiredNode, mayStartEmpty: boolean): string {
  const restore = desired.settings.controlPlane?.restore ?? "";
  return memberScript("bootstrap", desired, {
    RESTORE: restore,
    SNAPSHOT_FOLDER,
    MAY_START_EMPTY: Number(mayStartEmpty),
  });
}

/** `isLastServer`: every other server is a new machine, so no other copy of the cluster's data exists. */
export function majorityScript(desired: DesiredNode, isLastServer: boolean): string {
  return memberScript("regain_majority", desired, { IS_LAST_SERVER: Number(isLastServer) });
}

export function joinScript(desired: DesiredNode): string {
  return memberScript("join", desired);
}

/** `nonce` comes from the step before, so that this one runs whenever that one has. */
export function convergeScript(desired: DesiredNode, nonce: string): string {
  return memberScript("converge", desired, { NONCE: nonce });
}

export function cloneScript(desired: DesiredNode): string {
  const dropIns = distributionOf(desired.settings).dropIns(desired.settings, desired.machine);
  return memberScript("join_as_clone", desired, { NODE: "", DROP_INS: fileList(dropIns) });
}

export function plainCloneScript(settings: Settings, keys: string[]): string {
  return stepScript("set_up_guest", ["node/guest"], settings, {
    NODE: "",
    SECRETS: guestSecrets(settings),
    ...guestVariables(settings, keys),
  });
}

/** Stands for all that takes a restart to change. */
export function disruptionOf(desired: DesiredNode): string {
  const distribution = distributionOf(desired.settings);
  return digest([
    distribution.release(desired.settings),
    distribution.files({ ...desired, settings: withoutInherited(desired.settings, desired.inherited) }),
    desired.certificatePeriod,
    desired.password,
    Object.values(hardwareOf(desired.machine.settings)),
  ]);
}

/** Stands for all that a roll can change. */
export function revisionOf(desired: DesiredNode): string {
  return digest([disruptionOf(desired), guestVariables(desired.settings, desired.keys)]);
}

/** The other servers' addresses. */
export function peersOf(settings: Settings, machine: PlannedMachine): string[] {
  if (machine.role !== "server") return [];
  return planMachines({ ...settings, workers: {} }).servers.flatMap(({ key, address }) =>
    address && key !== machine.key ? address : [],
  );
}

/** What is hashed includes a random password, so the digest gives no weaker secret away. */
function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);
}

function memberScript(step: string, desired: DesiredNode, extra: Variables = {}): string {
  const { settings, machine, credentials } = desired;
  const distribution = distributionOf(settings);
  const { node, admin, server } = distribution.scripts;
  const forServers = credentials.role === "server" ? [admin, ...(server ? [server] : []), "node/api-address"] : [];
  return stepScript(
    step,
    ["node/guest", "node/download", "node/drop-ins", "node/node", node, ...forServers],
    settings,
    {
      NODE: machine.name,
      ROLE: credentials.role,
      SECRETS: [...guestSecrets(settings), ...clusterSecrets(desired)],
      VERSION: distribution.release(settings),
      REVISION: revisionOf(desired),
      DISRUPTION: disruptionOf(desired),
      CERTIFICATE_PERIOD: desired.certificatePeriod,
      NODE_FILES: fileList(distribution.files(desired)),
      ...(credentials.role === "server" && {
        PEERS: peersOf(settings, machine),
        ADDRESS: machine.address ?? "",
        API_ADDRESS: withoutPrefix(settings.kubernetes.apiAddress ?? ""),
      }),
      ...guestVariables(settings, desired.keys),
      ...distribution.downloadVariables(settings),
      ...distribution.memberVariables(desired),
      ...extra,
    },
  );
}

function fileList(files: NodeFile[]): string[] {
  return files.flatMap(({ path, mode, content }) => [path, mode, content]);
}

function guestVariables({ guest }: Settings, keys: string[]): Variables {
  return {
    LOGIN: guest.user,
    KEYS: keys,
    PASSWORD_HASH: guest.passwordHash ?? "",
    BASE_PACKAGES: ["qemu-guest-agent", ...(guest.securityUpdates ? ["unattended-upgrades"] : [])],
    SECURITY_UPDATES: Number(guest.securityUpdates),
    PACKAGES: guest.packages,
    GUEST_FILES: guest.files.flatMap(({ path, mode, owner, content }) => [path, mode, owner, content]),
    COMMANDS: guest.commands,
    AFTER_JOIN: guest.afterJoin,
  };
}

function guestSecrets({ guest }: Settings): string[] {
  return guest.passwordHash ? [guest.passwordHash] : [];
}

function clusterSecrets({ settings, credentials, password }: DesiredNode): string[] {
  const { nodeToken } = credentials;
  const ofServers =
    credentials.role === "server"
      ? [credentials.serverSecret, credentials.agentSecret, settings.controlPlane?.backup.s3?.secretKey]
      : [];
  const ofRegistries = Object.values(settings.kubernetes.registries.configs).map(({ auth }) => auth?.password);
  return [nodeToken, nodeToken?.split(":").at(-1), password, ...ofServers, ...ofRegistries].filter(
    (secret): secret is string => Boolean(secret),
  );
}
