// What the `kubestead` command finds in state. It needs no more, so it works with any program that uses the library.
import * as pulumi from "@pulumi/pulumi";
import type { RepositoryAccess } from "../backup/repository";
import { claimRules, repositoryOf } from "../backup/scripts";
import type { HypervisorAccess } from "../hypervisor/access";
import { shellCommand } from "../pulumi/remote-script";
import { hasTraefik } from "../settings/https";
import type { Settings } from "../settings/schema";
import { type Summary, summaryOf } from "../settings/summary";
import type { SshSettings } from "../shell/ssh";
import type { ClusterContext } from "./cluster-context";
import { sshSettingsOf } from "./node-access";

export interface Profile {
  summary: Summary;
  access: HypervisorAccess;
  ssh: SshSettings;
  backup?: BackupProfile;
  /** `ca` is the stack's own, as PEM. */
  https?: { domain: string; hasTraefik: boolean; ca?: string };
}

export interface BackupProfile {
  repository: RepositoryAccess;
  schedule: string;
  /** The patterns of `backup.claims`, the most exact first, and whether such a claim is saved. */
  claims: { regex: string; isSaved: boolean }[];
  /** In place of the usual one, whose time limit is too short. */
  shell: string;
}

export function backupProfileOf(settings: Settings): BackupProfile | undefined {
  const { backup } = settings;
  return (
    backup && {
      repository: repositoryOf(settings, backup),
      schedule: backup.schedule,
      claims: claimRules(backup).map(({ regex, rule }) => ({ regex, isSaved: rule !== false })),
      shell: shellCommand(settings, backup.timeout),
    }
  );
}

/** It waits for no machine, so it is stored even by an `up` that fails. */
export function profileOf(context: ClusterContext): pulumi.Output<unknown> {
  const { settings, distribution, access } = context;
  return pulumi.secret({
    summary: summaryOf(settings, distribution.release(settings)),
    access,
    ssh: sshSettingsOf(context),
    ...(settings.backup && { backup: context.resolvedSettings.apply(backupProfileOf) }),
    ...(settings.https && {
      https: {
        domain: settings.https.domain,
        hasTraefik: hasTraefik(settings.kubernetes),
        ca: context.httpsCa?.certificate,
      },
    }),
  });
}
