import * as pulumi from "@pulumi/pulumi";

/** Reads an output of a resource that is declared late. */
export type Late<Resource> = <Value>(pick: (resource: Resource) => pulumi.Output<Value>) => pulumi.Output<Value>;

/** For a resource whose options follow from an output. That output must be known in every preview. */
export function declareLate<Known, Resource>(
  known: pulumi.Output<Known>,
  declare: (known: Known) => Resource,
): Late<Resource> {
  // Behind a function: Pulumi searches every value for unknowns, and one resource leads to all the others.
  const declared = known.apply((value) => {
    const resource = declare(value);
    return (): Resource => resource;
  });
  return (pick) => declared.apply((resource) => pick(resource()));
}

/** A preview takes an output that state lacks for one that is not known yet. This has it undefined instead. */
export function unlessAbsent<Value>(output: pulumi.Output<Value>): pulumi.Output<Value | undefined> {
  const { isKnown } = output as unknown as { isKnown: Promise<boolean> };
  return pulumi.output(isKnown.then((known) => (known ? output : undefined))) as pulumi.Output<Value | undefined>;
}
