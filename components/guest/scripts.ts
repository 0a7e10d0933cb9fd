import { createHmac } from "node:crypto";
import { backupFiles, resticRelease } from "../backup/scripts";
import { distributionOf } from "../distribution";
import type { Member, ServerCredentials } from "../distribution/contract";
import { withoutPrefix } from "../settings/addresses";
import { digest } from "../settings/digest";
import { planMachines, type PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import { volumeOwnerOf } from "../settings/volumes";
import { stepScript, stepVariables } from "../shell/step";
import type { Variables } from "../shell/variables";
import { dropInsOf } from "./drop-ins";
import { fileList } from "./egress";
import { GUEST_LIBRARIES, nodeLibraries } from "./libraries";
import { type DesiredGuest, guestSecrets, guestVariables } from "./variables";

/** A member, and the rest of what is wanted on it. */
export type DesiredNode = Member & DesiredGuest;

export function hostKeyScript(settings: Settings, machine: PlannedMachine): string {
  return stepScript("print_host_key", ["guest/host-key"], settings, { NODE: machine.name });
}

/** It runs again when the bucket, or the way to it, changes. */
export function bucketProofScript(settings: Settings, server: string): string {
  const { controlPlane, kubernetes, proxy, guest } = settings;
  const options = Object.entries(kubernetes.serverConfig).filter(([key]) => key.startsWith("etcd-s3-"));
  const nonce = digest([controlPlane!.backup, options, proxy, guest.trustedCas]);
  const variables = {
    NODE: server,
    OCCASION: "bucket-check",
    NONCE: nonce,
    SECRETS: [controlPlane!.backup.s3?.secretKey ?? []].flat(),
  };
  return stepScript(
    "snapshot_for_occasion",
    [distributionOf(settings).scripts.admin, "guest/admin"],
    settings,
    variables,
  );
}

export function bootstrapScript(desired: DesiredNode): string {
  return memberScript("bootstrap", desired, {});
}

export function nodePassword(seed: string, name: string): string {
  return createHmac("sha256", seed).update(name).digest("hex");
}

export function cloneScript(desired: DesiredNode): string {
  return memberScript("join_as_clone", desired, {
    NODE: "",
    IS_PATCHED: Number(Boolean(desired.settings.maintenance.patch)),
  });
}

export function plainCloneScript(guest: DesiredGuest): string {
  const libraries = [...GUEST_LIBRARIES, "guest/clone"];
  return stepScript("set_up_plain_clone", libraries, guest.settings, { NODE: "", ...guestVariables(guest) });
}

function memberScript(step: string, desired: DesiredNode, extra: Variables): string {
  const libraries = nodeLibraries(distributionOf(desired.settings), desired.credentials.role);
  return stepScript(step, libraries, desired.settings, { ...memberVariables(desired), ...extra });
}

/** They hold no secret of the cluster's. */
export function preparationVariables(guest: DesiredGuest): Variables {
  const { settings, machine } = guest;
  const distribution = distributionOf(settings);
  return stepVariables(settings, {
    NODE: machine.name,
    ROLE: machine.role === "server" ? "server" : "worker",
    VERSION: distribution.release(settings),
    DROP_INS: fileList(dropInsOf(guest)),
    ...guestVariables(guest),
    ...distribution.downloadVariables(settings),
  });
}

export function memberVariables(desired: DesiredNode): Variables {
  const { settings, machine, credentials } = desired;
  const distribution = distributionOf(settings);
  return {
    ...preparationVariables(desired),
    SECRETS: [...guestSecrets(settings), ...clusterSecrets(desired)],
    NODE_FILES: fileList(distribution.files(desired)),
    ...(credentials.role === "server" && {
      SERVER_SECRET: credentials.serverSecret,
      PEERS: peersOf(settings, machine),
      ADDRESS: machine.address ?? "",
      API_ADDRESS: withoutPrefix(settings.kubernetes.apiAddress ?? ""),
      ...backupVariables(desired, credentials),
    }),
    ...distribution.memberVariables(desired),
  };
}

function backupVariables(
  { settings, birth: { clusterId } }: DesiredNode,
  { serverSecret, passwordSeed }: ServerCredentials,
): Variables {
  const facts = { clusterId, serverSecret, passwordSeed, volumeOwner: volumeOwnerOf(settings, clusterId) };
  return {
    BACKUP_FILES: fileList(backupFiles(settings, facts)),
    ...(settings.backup && resticRelease(settings.backup)),
  };
}

/** The other servers' addresses. */
function peersOf(settings: Settings, machine: PlannedMachine): string[] {
  return planMachines({ ...settings, workers: {} }).servers.flatMap(({ key, address }) =>
    address && key !== machine.key ? address : [],
  );
}

function clusterSecrets({ settings, credentials, password }: DesiredNode): string[] {
  const { nodeToken } = credentials;
  const ofBackup = [settings.backup?.password, settings.backup?.s3.secretKey];
  const ofServers =
    credentials.role === "server"
      ? [credentials.serverSecret, credentials.agentSecret, settings.controlPlane?.backup.s3?.secretKey, ...ofBackup]
      : [];
  const ofRegistries = Object.values(settings.kubernetes.registries.configs).map(({ auth }) => auth?.password);
  return [nodeToken, nodeToken?.split(":").at(-1), password, ...ofServers, ...ofRegistries].filter(
    (secret): secret is string => Boolean(secret),
  );
}
