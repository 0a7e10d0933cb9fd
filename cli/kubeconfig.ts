import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { load } from "js-yaml";
import { z } from "zod";
import { yaml } from "../cloudinit/yaml";
import { writePrivateFile } from "./private-file";
import { readStack, type StackFlags, stackName } from "./pulumi";
import { findCluster, type StoredCluster } from "./stored-cluster";
import { UsageError } from "./usage-error";

interface KubeconfigFlags extends StackFlags {
  output?: string;
  merge?: boolean;
  context?: string;
  oidc?: boolean;
}

const entries = z
  .array(z.looseObject({ name: z.string() }))
  .nullish()
  .transform((list) => list ?? []);
const kubeconfigFile = z.looseObject({
  kind: z.literal("Config").optional(),
  clusters: entries,
  users: entries,
  contexts: entries,
  "current-context": z.string().nullish(),
});

type Kubeconfig = z.output<typeof kubeconfigFile>;
type Fields = Record<string, unknown> | undefined;

export async function kubeconfig(flags: KubeconfigFlags): Promise<number> {
  const stack = await stackName(flags);
  const cluster = await findCluster(stack, flags.cluster);
  const outputs = cluster?.kubeconfig
    ? cluster
    : await readStack<Partial<StoredCluster>>(stack, "stack", "output", "--json");
  const [text, setting] = flags.oidc
    ? [outputs.oidcKubeconfig, "kubernetes.oidc"]
    : [outputs.kubeconfig, "controlPlane"];
  if (!text) throw new UsageError(`${stack} has no kubeconfig; run \`pulumi up\`, with ${setting} set`);
  const stored = kubeconfigFile.parse(load(text));
  const name = flags.context ?? stored.contexts[0]!.name;
  const ours = renamed(stored, name);
  if (flags.output === "-") {
    process.stdout.write(yaml(ours));
    return 0;
  }

  const own = process.env.KUBECONFIG?.split(delimiter).find(Boolean) ?? join(homedir(), ".kube", "config");
  const path = flags.output ?? (flags.merge ? own : `${stored.contexts[0]!.name}.kubeconfig`);
  const present = readKubeconfig(path);
  if (!flags.merge && present.contexts.some((context) => context.name !== name))
    throw new UsageError(`${path} has other contexts, which would be lost; add --merge, or choose another file`);
  if (isNameTaken(present, ours))
    throw new UsageError(
      `${path} has another cluster's login under the name ${name}, which would be lost; give --context another name, or delete that one`,
    );
  await writePrivateFile(path, yaml(flags.merge ? merged(present, ours) : ours));
  console.log(`Wrote the context ${name} to ${path}.`);
  if (outputs.oidcKubeconfig && !flags.oidc) console.log("This is the admin's. For one to hand out, add --oidc.");
  return 0;
}

/** A cluster is known by its CA. A login may also serve a context of another name. */
function isNameTaken(theirs: Kubeconfig, ours: Kubeconfig): boolean {
  const { name } = ours.contexts[0]!;
  const authorityOf = ({ clusters }: Kubeconfig, cluster: unknown): unknown =>
    (clusters.find((it) => it.name === cluster)?.cluster as Fields)?.["certificate-authority-data"];
  const users = theirs.contexts.filter((it) => it.name === name || (it.context as Fields)?.user === name);
  const hasEntry = [...theirs.clusters, ...theirs.users].some((it) => it.name === name);
  const affected = [...users.map((it) => (it.context as Fields)?.cluster), ...(hasEntry ? [name] : [])];
  return affected.some((cluster) => authorityOf(theirs, cluster) !== authorityOf(ours, name));
}

function readKubeconfig(path: string): Kubeconfig {
  const text = existsSync(path) ? readFileSync(path, "utf8") : "";
  try {
    return kubeconfigFile.parse(load(text) ?? {});
  } catch {
    // The parser's own message would quote the file, which holds keys.
    throw new UsageError(`${path} is not a kubeconfig, and is left as it is; mend it, or choose another with --output`);
  }
}

function renamed({ clusters, users, ...others }: Kubeconfig, name: string): Kubeconfig {
  return {
    ...others,
    clusters: [{ ...clusters[0], name }],
    users: [{ ...users[0], name }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
}

/** The user's current context stays, and so does a namespace that they have set on ours. */
function merged(theirs: Kubeconfig, ours: Kubeconfig): Kubeconfig {
  const { name, context } = ours.contexts[0]!;
  const others = (list: Kubeconfig["users"]): Kubeconfig["users"] => list.filter((entry) => entry.name !== name);
  const earlier = theirs.contexts.find((entry) => entry.name === name)?.context as object | undefined;
  return {
    ...ours,
    ...theirs,
    clusters: [...others(theirs.clusters), ...ours.clusters],
    users: [...others(theirs.users), ...ours.users],
    contexts: [...others(theirs.contexts), { name, context: { ...earlier, ...(context as object) } }],
    "current-context": theirs["current-context"] || name,
  };
}
