import * as pulumi from "@pulumi/pulumi";

/** A value for `dependsOn` whose resources can be chosen late, inside an `apply`. */
export type Prerequisites = pulumi.Output<never[]>;

/**
 * Met when all of these are done. They travel as the output's dependencies and not as its value: Pulumi searches
 * every value for unknowns, and one resource leads to all the others.
 */
export function after(...steps: (pulumi.Resource | Prerequisites)[]): Prerequisites {
  const outputs = steps.map((step): pulumi.Output<unknown> => (pulumi.Resource.isInstance(step) ? step.urn : step));
  return pulumi.all(outputs).apply(() => []);
}

/**
 * The same value, for a resource that depends on its source by another edge already.
 *
 * After a failed deletion, such as that of a protected resource, Pulumi 3.260 and older follow every path through the
 * dependencies. An input counts as two more edges, so in a chain from node to node the paths would grow exponentially.
 */
export function withoutDependencies<Value>(output: pulumi.Output<Value>): pulumi.Output<Value> {
  const none = { resources: () => new Set(), allResources: () => Promise.resolve(new Set()) };
  return Object.assign(
    output.apply((value) => value),
    none,
  );
}
