// What a node is compared by. An edit of a setting changes the digest of that name, and the plan gives the name.
import { backupFiles } from "../backup/scripts";
import { ANY_BIRTH } from "../distribution/contract";
import { oidcFlags } from "../distribution/oidc";
import type { Digests } from "../plan/situation";
import { digest } from "../settings/digest";
import type { PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import { dropInsOf } from "./drop-ins";
import { firewallVariables } from "./firewall";

export function digestsOf(values: Record<string, unknown>): Digests {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, digest(value)]));
}

export function inPlaceDigests(settings: Settings, machine: PlannedMachine): Digests {
  const { passwordHash, packages, securityUpdates, files, commands, afterJoin } = settings.guest;
  const mounts = machine.settings.extraDisks.flatMap(({ mount, filesystem }, at) =>
    mount ? [at, mount, filesystem] : [],
  );
  const ofGuest = { passwordHash, packages, securityUpdates, files, commands, afterJoin, mounts };
  return digestsOf({
    ...ofGuest,
    "settings for its next restart": dropInsOf({ settings, machine, birth: ANY_BIRTH }),
    ...(settings.firewall && { firewall: firewallVariables(settings, machine) }),
    ...(settings.backup && machine.role === "server" && { backup: backupFiles(settings) }),
  });
}

/** Every setting that can reach the files which a node's service reads as it starts. */
export function restartDigests(settings: Settings, { role, cards }: PlannedMachine): Digests {
  const { kubernetes, controlPlane, proxy, guest } = settings;
  const loadBalancer = settings.loadBalancer !== undefined;
  const { registries, kubeadm, imageRepository, agentConfig, serverConfig, apiAddress, apiHostname } = kubernetes;
  const oidc = oidcFlags(settings);
  const ofRole =
    role === "server"
      ? { serverConfig, apiAddress, apiHostname, loadBalancer, oidc, backup: controlPlane!.backup }
      : { agentConfig };
  // As diagnosis.ts has it, these count only while they are in use.
  const inNoFile = {
    ...(proxy && { proxy }),
    ...(guest.trustedCas?.length && { trustedCas: guest.trustedCas }),
    ...(cards.length > 0 && { networks: cards }),
  };
  return digestsOf({ ...ofRole, registries, kubeadm, imageRepository, ...inNoFile });
}
