import type * as pulumi from "@pulumi/pulumi";
import type { ClusterContext } from "../cluster-context";
import { after } from "../pulumi/after";
import { DynamicResource } from "../pulumi/dynamic-resource";
import type { Node } from "./node";
import { preparationVariables } from "./node-scripts";
import { preparation } from "./preparation-provider";
import { reachOf } from "./reach";

/** One step for a whole group, so that the wait for a boot holds one of Pulumi's few slots, and not one for each node. */
export function prepare(
  name: string,
  context: ClusterContext,
  nodes: Node[],
  parent: pulumi.Resource,
): pulumi.Resource {
  const logins = nodes.map((node) => ({ node, variables: node.guest.apply(preparationVariables) }));
  const inputs = {
    ...reachOf(context, logins),
    claims: nodes.map(({ planned: { key, name, vmId } }) => ({ key, name, vmId })),
    identities: nodes.map(({ record }) => record.trigger),
  };
  const dependsOn = after(...nodes.map(({ machine }) => machine.made));
  return new DynamicResource(preparation, `${name}-preparation`, inputs, { parent, dependsOn });
}
