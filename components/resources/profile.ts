// What the `kubestead` command finds in state. It needs no more, so it works with any program that uses the library.
import * as pulumi from "@pulumi/pulumi";
import type { HypervisorAccess } from "../hypervisor/access";
import { type Summary, summaryOf } from "../settings/summary";
import type { SshSettings } from "../shell/ssh";
import type { ClusterContext } from "./cluster-context";
import { sshSettingsOf } from "./node-access";

export interface Profile {
  summary: Summary;
  access: HypervisorAccess;
  ssh: SshSettings;
}

/** It waits for no machine, so it is stored even by an `up` that fails. */
export function profileOf(context: ClusterContext): pulumi.Output<unknown> {
  const { settings, distribution, access } = context;
  return pulumi.secret({
    summary: summaryOf(settings, distribution.release(settings)),
    access,
    ssh: sshSettingsOf(context),
  });
}
