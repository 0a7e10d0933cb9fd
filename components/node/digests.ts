// What a node is compared by. An edit of a setting changes the digest of that name, and the plan gives the name.
import { createHash } from "node:crypto";
import { distributionOf } from "../distribution";
import { ANY_BIRTH, type Member } from "../distribution/contract";
import { oidcFlags } from "../distribution/oidc";
import type { Digests, WantedNode } from "../plan/situation";
import { digest } from "../settings/digest";
import { type Inherited, withoutInherited } from "../settings/inherited";
import { furtherHardwareOf, hardwareOf } from "../settings/machines";
import type { PlannedMachine } from "../settings/plan";
import type { Settings } from "../settings/schema";
import { dropInsOf } from "./drop-ins";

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

/** As observe.sh works it out from the files on the node. */
export function filesDigest(member: Member): string {
  const contents = distributionOf(member.settings)
    .files(member)
    .map(({ content }) => `${content}\0`);
  return createHash("sha256").update(contents.join("")).digest("hex");
}

/** Earlier releases renewed the certificates after each such period. */
const CERTIFICATE_PERIOD_MS = 240 * 24 * 60 * 60 * 1000;

export function formerDigests(member: Member, bornAt: number, inherited: Inherited): WantedNode["former"] {
  const certificatePeriod = bornAt ? Math.max(0, Math.floor((Date.now() - bornAt) / CERTIFICATE_PERIOD_MS)) : 0;
  const distribution = distributionOf(member.settings);
  const birth = { ...member.birth, isBeforeFormat4: true };
  const former = { ...member, birth, isFormer: true, settings: withoutInherited(member.settings, inherited) };
  const disruption = digest([
    distribution.release(member.settings),
    distribution.files(former),
    certificatePeriod,
    member.password,
    Object.values(hardwareOf(member.machine.settings)),
    ...furtherHardwareOf(member.machine.settings),
  ]);
  return { disruption, files: filesDigest(former) };
}
