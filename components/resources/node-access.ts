import { isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import type { Inputs } from "../pulumi/dynamic-resource";
import { shellCommand } from "../pulumi/remote-script";
import type { NodeAccess } from "../rollout/inputs";
import type { SshSettings } from "../shell/ssh";
import { assignments, type Variables } from "../shell/variables";
import type { ClusterContext } from "./cluster-context";
import type { Node } from "./node";

/** The inputs by which one step reaches these nodes. */
export function nodeAccessOf(
  context: ClusterContext,
  nodes: { node: Node; variables: pulumi.Output<Variables> }[],
): Inputs<Omit<NodeAccess, "claims">> {
  const { settings } = context;
  const groups = [...new Set(nodes.map(({ node }) => node.planned.path))].map((group) => {
    const members = nodes.filter(({ node }) => node.planned.path === group);
    const parts = pulumi.secret(pulumi.all(members.map(({ variables }) => variables)).apply(sharedAndOwn));
    const logins = members.map(({ node: { planned, login } }, index) => {
      const variables = parts.apply(({ own }) => own[index]!);
      return [planned.name, { address: login.address, hostKey: login.hostKey!, group, variables }] as const;
    });
    return { group, shared: parts.shared, logins };
  });
  return {
    clusterId: context.ledger.clusterId,
    access: context.access,
    scripts: context.distribution.scripts,
    timeouts: settings.timeouts,
    variables: Object.fromEntries(groups.map(({ group, shared }) => [group, shared])),
    logins: Object.fromEntries(groups.flatMap(({ logins }) => logins)),
    ssh: sshSettingsOf(context),
  };
}

/** State holds a group's files and commands once, and not for each node. */
function sharedAndOwn(all: Variables[]): { shared: string; own: string[] } {
  const [first = {}] = all;
  const names = Object.keys(first) as (keyof Variables)[];
  const alike: string[] = names.filter((name) => all.every((other) => isDeepStrictEqual(other[name], first[name])));
  const part = (variables: Variables, isShared: boolean): string =>
    assignments(Object.fromEntries(Object.entries(variables).filter(([name]) => alike.includes(name) === isShared)));
  return { shared: part(first, true), own: all.map((variables) => part(variables, false)) };
}

export function sshSettingsOf({ settings, resolvedSettings, privateKeys }: ClusterContext): Inputs<SshSettings> {
  return {
    user: settings.guest.user,
    privateKeys,
    bastion: settings.bastion && resolvedSettings.apply(({ bastion }) => bastion),
    shell: shellCommand(settings),
  };
}
