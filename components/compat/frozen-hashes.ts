// The values by which state formats 1 and 2 decided to restart a node, and to replace the autoscaler's. None may change.
import * as pulumi from "@pulumi/pulumi";
import { distributionOf, filesDigest } from "../distribution";
import type { Member } from "../distribution/contract";
import type { Inputs } from "../pulumi/dynamic-resource";
import { digest } from "../settings/digest";
import { furtherHardwareOf, hardwareOf } from "../settings/machines";
import { bareMirrors, withoutMirrors } from "../settings/mirrors";
import type { Settings } from "../settings/schema";
import { birthOf, type Inherited } from "./inherited";
import type { FormerNode } from "./reports";

/** Those releases renewed the certificates after each such period. */
const CERTIFICATE_PERIOD_MS = 240 * 24 * 60 * 60 * 1000;

/** The settings as format 1 read them. */
export function withoutInherited(settings: Settings, inherited: Inherited): Settings {
  return withoutMirrors(
    settings,
    bareMirrors(settings).filter((name) => inherited.bareMirrors.includes(name)),
  );
}

function formerDigests(member: Member, bornAt: number, inherited: Inherited): FormerNode["former"] {
  const certificatePeriod = bornAt ? Math.max(0, Math.floor((Date.now() - bornAt) / CERTIFICATE_PERIOD_MS)) : 0;
  const distribution = distributionOf(member.settings);
  const birth = birthOf(member.birth.clusterId, { ...inherited, isBeforeFormat4: true });
  const former = { ...member, birth, hasBareRegistries: true, settings: withoutInherited(member.settings, inherited) };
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

/** What `upgradeReport` needs of a wanted node. */
export function forUpgradeOfReport(
  member: pulumi.Output<Member>,
  bornAt: pulumi.Output<number>,
  inherited: pulumi.Output<Inherited>,
  pendingFixes: string[],
): Inputs<FormerNode> {
  const { disruption, files } = pulumi.all([member, bornAt, inherited]).apply((known) => formerDigests(...known));
  return { former: { disruption, files }, mends: pendingFixes };
}
