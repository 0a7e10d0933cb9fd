import { dirname } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { build } from "esbuild";

/** A dynamic provider. Its file is stored in state with all that it imports, so keep those small and free of packages. */
export interface StoredProvider<Plain, Outputs = Plain> extends pulumi.dynamic.ResourceProvider<Plain, Outputs> {
  /** `__filename`. That file exports the provider under the name of its kind, such as `idCheck` for IdCheck. */
  file: string;
}

/** The same shape, with an output allowed at any depth. */
export type Inputs<Plain> = { [Key in keyof Plain]: pulumi.Input<Plain[Key]> | Inputs<Plain[Key]> };

const bundles = new Map<string, Promise<string>>();

/** As `pulumi.dynamic.Resource`, whose way of serialising code blocks each run for seconds and gives thrice the text. */
export class DynamicResource<Plain, Outputs = Plain> extends pulumi.CustomResource {
  constructor(
    kind: string,
    provider: StoredProvider<Plain, Outputs>,
    name: string,
    inputs: NoInfer<Inputs<Plain>>,
    opts: pulumi.CustomResourceOptions,
  ) {
    if (!bundles.has(kind)) bundles.set(kind, bundle(kind, provider.file));
    super(`pulumi-nodejs:dynamic/kubestead:${kind}`, name, { ...inputs, __provider: bundles.get(kind) }, opts);
  }
}

/** A module whose `handler` returns the provider: the form that Pulumi has always stored, and so must go on reading. */
async function bundle(kind: string, file: string): Promise<string> {
  const exported = kind[0]!.toLowerCase() + kind.slice(1);
  const contents = `import { ${exported} } from ${JSON.stringify(file)}; export const handler = () => ${exported};`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: dirname(file) },
    bundle: true,
    // The provider runs inside this package.
    external: ["@pulumi/pulumi"],
    minify: true,
    platform: "node",
    target: "node20",
    // The text must not depend on where the program lives, or on its compiler options.
    tsconfigRaw: {},
    write: false,
  });
  return outputFiles[0]!.text;
}
