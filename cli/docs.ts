// `npm run docs`: writes the reference in docs/settings.md, docs/stack.schema.json and the args' types, from the settings' schema.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { format, resolveConfig } from "prettier";
import { catalog, type Entry, type JsonSchema, jsonSchema } from "../components/settings/catalog";
import { argsSource } from "./docs/args";

const DOCS = join(__dirname, "../docs");
const ARGS = join(__dirname, "../components/settings/args.ts");
const MARK = "<!-- `npm run docs` writes everything below this line. -->\n";
const MACHINES = ["controlPlane", "workers", "workerTemplate"];

/** The text that each generated file should have, by path. */
export async function generatedFiles(): Promise<Record<string, string>> {
  const page = join(DOCS, "settings.md");
  return {
    [page]: `${readFileSync(page, "utf8").split(MARK)[0]}${MARK}${reference()}`,
    [join(DOCS, "stack.schema.json")]: `${JSON.stringify(stackSchema(), undefined, 2)}\n`,
    [ARGS]: await format(argsSource(), { ...(await resolveConfig(ARGS)), filepath: ARGS }),
  };
}

function reference(): string {
  const entries = [...catalog()];
  const within = (section: string): Entry[] => entries.filter(({ path }) => path[0] === section && path.length > 1);
  const isShared = (entry: Entry): boolean => MACHINES.every((kind) => within(kind).map(row).includes(row(entry)));
  const top = entries.filter(({ path }) => path.length === 1);

  const sections = top
    .map(({ path }) => path[0]!)
    .filter((section) => within(section).length > 0)
    .map((section) => {
      const title = `\`${section === "workers" ? "workers.<name>" : section}\``;
      if (!MACHINES.includes(section)) return table(title, within(section));
      const own = within(section).filter((entry) => !isShared(entry));
      return `${table(title, own)}\nIt also takes the keys of [any machine](#any-machine).\n`;
    });
  return [table("Top level", top), ...sections, table("Any machine", within("workers").filter(isShared))].join("");
}

function table(title: string, entries: Entry[]): string {
  return `\n### ${title}\n\n| Key | Default | Meaning |\n| --- | --- | --- |\n${entries.map(row).join("")}`;
}

function row({ path, description, required, secret, default: fallback }: Entry): string {
  const steps = path.length === 1 ? path : path.slice(path[0] === "workers" ? 2 : 1);
  const isPlain = typeof fallback === "string" || typeof fallback === "number" || typeof fallback === "boolean";
  const unset = required ? "required" : isPlain ? `\`${fallback}\`` : "";
  const meaning = `${secret ? "**Secret.** " : ""}${description.replaceAll("|", "\\|")}`;
  return `| \`${steps.join(".").replaceAll(".[]", "[]")}\` | ${unset} | ${meaning} |\n`;
}

function stackSchema(): JsonSchema {
  const sections = Object.entries(forEditors(jsonSchema()).properties!);
  const properties = Object.fromEntries(sections.map(([key, section]) => [`kubestead:${key}`, section] as const));
  const ownOrForeign = { anyOf: [{ enum: Object.keys(properties) }, { not: { pattern: "^kubestead:" } }] };
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "A kubestead stack file",
    type: "object",
    properties: { config: { type: "object", properties, propertyNames: ownOrForeign } },
    definitions: {
      secure: {
        description: "A value from `pulumi config set --secret`.",
        type: "object",
        properties: { secure: { type: "string" } },
        required: ["secure"],
        additionalProperties: false,
      },
    },
  };
}

/** Folds nested unions into one, and lets any text be an encrypted value. */
function forEditors(node: JsonSchema): JsonSchema {
  const { description, default: fallback } = node;
  const forms = formsOf(node);
  const isBare = ({ properties, items, additionalProperties, enum: choices }: JsonSchema): boolean =>
    !(properties ?? items ?? additionalProperties ?? choices);
  if (forms.some(({ type }) => !type)) return { description };
  const types = [...new Set(forms.filter(isBare).flatMap(({ type }) => type!))];
  const anyOf = [
    ...(types.length > 0 ? [{ type: types } as unknown as JsonSchema] : []),
    ...forms.filter((form) => !isBare(form)).map(withParts),
    ...(types.includes("string") ? [{ $ref: "#/definitions/secure" }] : []),
  ];
  return { description, default: fallback, ...(anyOf.length === 1 ? anyOf[0] : { anyOf }) };
}

function formsOf({ description, default: fallback, secret, anyOf, ...form }: JsonSchema): JsonSchema[] {
  return anyOf ? anyOf.flatMap(formsOf) : [form];
}

function withParts({ propertyNames, ...form }: JsonSchema): JsonSchema {
  const { properties, items, additionalProperties } = form;
  const fields = Object.entries(properties ?? {}).map(
    ([key, field]) => [key, forEditors(field as JsonSchema)] as const,
  );
  return {
    ...form,
    ...(properties && { properties: Object.fromEntries(fields) }),
    ...(items && { items: forEditors(items as JsonSchema) }),
    ...(additionalProperties && { additionalProperties: forEditors(additionalProperties as JsonSchema) }),
  };
}

if (require.main === module) {
  void generatedFiles().then((files) => {
    for (const [path, text] of Object.entries(files)) writeFileSync(path, text);
  });
}
