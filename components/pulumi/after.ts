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
