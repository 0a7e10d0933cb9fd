import * as pulumi from "@pulumi/pulumi";
import type { ClusterContext } from "../cluster-context";
import type { Inputs } from "../pulumi/dynamic-resource";
import { shellCommand } from "../pulumi/remote-script";
import type { SshSettings } from "../shell/ssh";
import { assignments, type Variables } from "../shell/variables";
import type { Node } from "./node";
import type { Reach } from "./rollout-inputs";

/** The inputs by which one step reaches these nodes. */
export function reachOf(
  context: ClusterContext,
  nodes: { node: Node; program: string; variables: pulumi.Output<Variables> }[],
): Inputs<Omit<Reach, "claims" | "programs">> {
  const { settings } = context;
  const logins = nodes.map(({ node: { planned, presentLogin: login }, program, variables }) => {
    const own = pulumi.secret(variables.apply(assignments));
    return [planned.name, { address: login.address, hostKey: login.hostKey!, program, variables: own }] as const;
  });
  return {
    clusterId: context.ledger.clusterId,
    access: context.access,
    timeouts: settings.timeouts,
    logins: Object.fromEntries(logins),
    ssh: sshSettingsOf(context),
  };
}

export function sshSettingsOf({ settings, resolvedSettings, privateKeys }: ClusterContext): Inputs<SshSettings> {
  return {
    library: require.resolve("ssh2"),
    user: settings.guest.user,
    privateKeys,
    bastion: settings.bastion && resolvedSettings.apply(({ bastion }) => bastion),
    shell: shellCommand(settings),
  };
}
