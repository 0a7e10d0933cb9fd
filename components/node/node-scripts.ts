import { distributionOf } from "../distribution";
import { type Member, SNAPSHOT_FOLDER } from "../distribution/contract";
import { withoutPrefix } from "../settings/addresses";
import { digest } from "../settings/digest";
import { planMachines, type PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import { bashProgram } from "../shell/script";
import { stepScript, stepVariables } from "../shell/step";
import type { Variables } from "../shell/variables";
import { dropInsOf } from "./drop-ins";
import { type DesiredGuest, GUEST_LIBRARIES, guestSecrets, guestVariables } from "./guest-variables";
import { fileList } from "./way-out";

/** A member, and the rest of what is wanted on it. */
export type DesiredNode = Member & DesiredGuest;

const NODE_STEPS =
  "await_boot await_ready start_services download_release record_applied join_as_fixed_node update_node roll_node patch_node renew_now";
const SERVER_STEPS = "regain_majority forget_membership restart_keepalived";
const ADMIN_STEPS =
  "cordon_nodes drain_node uncordon_node leave_etcd deregister label_nodes locate_nodes snapshot_for_occasion " +
  "prune_storage_last patch_objects give_up_volumes await_volume_driver";

function librariesOf(settings: Settings, role: Member["credentials"]["role"]): string[] {
  const { node, admin, server } = distributionOf(settings).scripts;
  const forServers = role === "server" ? [admin, ...(server ? [server] : []), "node/api-address"] : [];
  return [
    ...GUEST_LIBRARIES,
    "node/clone",
    "node/download",
    "node/drop-ins",
    "node/prepare",
    "node/patch",
    "node/node",
    "node/renewal",
    node,
    ...forServers,
  ];
}

function program(libraries: string[], steps: string): string {
  return bashProgram(["shell/step", ...libraries], steps);
}

export function preparationProgram(settings: Settings): string {
  return program(librariesOf(settings, "worker"), "run_step prepare");
}

/** The shell functions of a rollout. They hold no setting. */
export function rolloutPrograms(settings: Settings): Record<string, string> {
  const { node, admin } = distributionOf(settings).scripts;
  return {
    server: program(librariesOf(settings, "server"), `run_step ${NODE_STEPS} ${SERVER_STEPS}`),
    worker: program(librariesOf(settings, "worker"), `run_step ${NODE_STEPS}`),
    admin: program(
      [admin, "node/drain", "node/admin", "addons/addon", "addons/attachments"],
      `run_step ${ADMIN_STEPS}`,
    ),
    observe: program(
      [node, admin, "addons/addon", "node/renewal", "plan/observe"],
      "observe_node observe_local_data observe_cluster",
    ),
  };
}

export function hostKeyScript(settings: Settings, machine: PlannedMachine): string {
  return stepScript("print_host_key", ["node/host-key"], settings, { NODE: machine.name });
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
    [distributionOf(settings).scripts.admin, "node/admin"],
    settings,
    variables,
  );
}

export function snapshotFolderScript(settings: Settings, machine: PlannedMachine): string {
  const variables = { NODE: machine.name, LOGIN: settings.guest.user, SNAPSHOT_FOLDER };
  return stepScript("make_snapshot_folder", ["node/prepare"], settings, variables);
}

export function bootstrapScript(desired: DesiredNode, mayStartEmpty: boolean): string {
  const restore = desired.settings.controlPlane?.restore ?? "";
  return memberScript("bootstrap", desired, { RESTORE: restore, MAY_START_EMPTY: Number(mayStartEmpty) });
}

export function cloneScript(desired: DesiredNode): string {
  return memberScript("join_as_clone", desired, {
    NODE: "",
    IS_PATCHED: Number(Boolean(desired.settings.maintenance.patch)),
  });
}

export function plainCloneScript(guest: DesiredGuest): string {
  const libraries = [...GUEST_LIBRARIES, "node/clone"];
  return stepScript("set_up_plain_clone", libraries, guest.settings, { NODE: "", ...guestVariables(guest) });
}

function memberScript(step: string, desired: DesiredNode, extra: Variables): string {
  const libraries = librariesOf(desired.settings, desired.credentials.role);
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
      SNAPSHOT_FOLDER,
    }),
    ...distribution.memberVariables(desired),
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
  const ofServers =
    credentials.role === "server"
      ? [credentials.serverSecret, credentials.agentSecret, settings.controlPlane?.backup.s3?.secretKey]
      : [];
  const ofRegistries = Object.values(settings.kubernetes.registries.configs).map(({ auth }) => auth?.password);
  return [nodeToken, nodeToken?.split(":").at(-1), password, ...ofServers, ...ofRegistries].filter(
    (secret): secret is string => Boolean(secret),
  );
}
