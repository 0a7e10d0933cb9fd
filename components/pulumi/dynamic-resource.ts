import { createRequire } from "node:module";
import { join, relative, sep } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import type { Provider } from "./provider-values";

/** The same shape, with an output allowed at any depth. */
export type Inputs<Plain> = { [Key in keyof Plain]: pulumi.Input<Plain[Key]> | Inputs<Plain[Key]> };

/** As `pulumi.dynamic.Resource`, but state holds a pointer to the provider, and not its code. */
export class DynamicResource<Plain, Outputs = Plain> extends pulumi.CustomResource {
  constructor(
    { kind }: Provider<Plain, Outputs>,
    name: string,
    inputs: NoInfer<Inputs<Plain>>,
    opts: pulumi.CustomResourceOptions,
  ) {
    super(`pulumi-nodejs:dynamic/kubestead:${kind}`, name, { ...inputs, __provider: pointerTo(kind) }, opts);
  }
}

/** Pulumi loads this as a module, in the program's folder. That may be anywhere, so the text holds no absolute path. */
function pointerTo(kind: string): string {
  const entry = `require("node:module").createRequire(process.cwd() + "/")(${JSON.stringify(ENTRY)})`;
  return `exports.handler = () => ${entry}.provider("${kind}");`;
}

const ENTRY = findEntry();

/** By the package's name. A program that has the library under another, or as a mere folder, gets the way there. */
function findEntry(): string {
  const root = join(__dirname, __filename.endsWith(".ts") ? "../.." : "../../..");
  const [name, file] = ["kubestead/providers", join(root, "components/providers/entry.cjs")];
  try {
    if (createRequire(join(process.cwd(), sep)).resolve(name) === file) return name;
  } catch {
    // There is no package of that name.
  }
  return `./${relative(process.cwd(), file).replaceAll(sep, "/")}`;
}
