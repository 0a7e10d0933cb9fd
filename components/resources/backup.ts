import * as pulumi from "@pulumi/pulumi";
import { backupScript } from "../backup/scripts";
import type { Prerequisites } from "../pulumi/after";
import { RemoteScript, shellCommand } from "../pulumi/remote-script";
import { digest } from "../settings/digest";
import type { ClusterContext } from "./cluster-context";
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
