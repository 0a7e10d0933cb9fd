import type * as pulumi from "@pulumi/pulumi";
import { preparationVariables } from "../guest/scripts";
import { preparation } from "../providers/preparation";
import { after } from "../pulumi/after";
import { DynamicResource } from "../pulumi/dynamic-resource";
import type { ClusterContext } from "./cluster-context";
import type { Node } from "./node";
import { nodeAccessOf } from "./node-access";

/** One step for a whole group, so that the wait for a boot holds one of Pulumi's few slots, and not one for each node. */
export function prepare(
  name: string,
  context: ClusterContext,
  nodes: Node[],
  parent: pulumi.Resource,
): pulumi.Resource {
  const logins = nodes.map((node) => ({ node, variables: node.guest.apply(preparationVariables) }));
  const inputs = {
    ...nodeAccessOf(context, logins),
    claims: nodes.map(({ planned: { key, name, vmId } }) => ({ key, name, vmId })),
    identities: nodes.map(({ record }) => record.trigger),
  };
  const dependsOn = after(...nodes.map(({ machine }) => machine.made));
  return new DynamicResource(preparation, `${name}-preparation`, inputs, { parent, dependsOn });
}
