import * as pulumi from "@pulumi/pulumi";
import { backupScript, repositoryVariables } from "../backup/scripts";
import { after, type Prerequisites } from "../pulumi/after";
import { RemoteScript, shellCommand } from "../pulumi/remote-script";
import { digest } from "../settings/digest";
import type { ClusterContext } from "./cluster-context";
import type { Recovery } from "./recovery";
import type { Rollout } from "./rollout";

/** A whole backup, again whenever the bucket, the way to it or the rules for claims change. */
export function proveBackup(
  name: string,
  { context, rollout, prerequisites }: { context: ClusterContext; rollout: Rollout; prerequisites: Prerequisites },
  parent: pulumi.Resource,
): pulumi.Resource[] {
  const { settings, resolvedSettings, distribution } = context;
  if (!settings.backup) return [];
  const text = resolvedSettings.apply(({ backup, proxy, guest }) => {
    const { s3, password, image, claims } = backup!;
    return backupScript(distribution, "back_up", {
      NONCE: digest([s3, password, image, claims, proxy, guest.trustedCas]),
    });
  });
  const login = { ...rollout.adminLogin, shell: pulumi.output(shellCommand(settings, settings.backup.timeout)) };
  return [
    new RemoteScript(`${name}-first-backup`, { login, text, runs: "onChange" }, { parent, dependsOn: prerequisites }),
  ];
}

interface FillArgs {
  context: ClusterContext;
  rollout: Rollout;
  recovery: Recovery;
  prerequisites: Prerequisites;
}

/**
 * Gives the claims that a recovery holds their data. The first step comes before the charts, which would wait for
 * their pods. A copy has a second beside them, for the claims whose class they bring.
 */
export function fillClaims(name: string, args: FillArgs, parent: pulumi.Resource): pulumi.Resource[] {
  const { context, rollout, recovery } = args;
  const { settings, resolvedSettings, distribution } = context;
  const timeout = Math.max(settings.backup?.timeout ?? 0, settings.copyFrom?.timeout ?? 0);
  if (timeout === 0) return [];
  const login = { ...rollout.adminLogin, shell: pulumi.output(shellCommand(settings, timeout)) };
  function step(suffix: string, isLast: boolean, dependsOn: Prerequisites): pulumi.Resource {
    const text = pulumi.all([resolvedSettings, recovery.recovered]).apply(([known, { volumes, mark }]) => {
      const source = volumes && known[volumes.setting];
      if (!source) return "";
      return backupScript(distribution, "fill_claims", {
        ...repositoryVariables(known, source),
        RESTORES: volumes.restores,
        IS_COPY: Number(volumes.setting === "copyFrom"),
        IS_LAST: Number(isLast),
        NONCE: mark,
      });
    });
    return new RemoteScript(`${name}-${suffix}`, { login, text, runs: "onChange" }, { parent, dependsOn });
  }
  const first = step("claims", !settings.copyFrom, args.prerequisites);
  return settings.copyFrom ? [first, step("late-claims", true, after(first))] : [first];
}
