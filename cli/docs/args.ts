// Writes the public args as plain types. Their shapes come from the schema's input type, and their prose from its keys.
import { join } from "node:path";
import ts from "typescript";
import { catalog, type Entry } from "../../components/settings/catalog";

const SCHEMA = join(__dirname, "../../components/settings/schema.ts");
const HEADER = `// \`npm run docs\` writes this file from schema.ts.
import type { Input } from "@pulumi/pulumi";
`;
const ROOT_PROSE = "Settings as people write them: a stack's config, or a component's args.";

export function argsSource(): string {
  const program = ts.createProgram([SCHEMA], { strict: true, module: ts.ModuleKind.Node16, skipLibCheck: true });
  const checker = program.getTypeChecker();
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(SCHEMA)!)!);
  const entries = new Map([...catalog()].map((entry) => [entry.path.join("."), entry]));
  const declarations: string[] = [];

  function spell(type: ts.Type, path: string[]): string {
    // Free-form data refers to itself.
    if (/^(JSONType|Tree)$/.test(type.aliasSymbol?.name ?? ""))
      return type.isUnion() ? "unknown" : "Record<string, unknown>";
    if (type.isUnion()) return unionOf(type.types.map((member) => spell(member, path)));
    if (!(type.flags & ts.TypeFlags.Object)) return checker.typeToString(type);
    const [item] = type.symbol?.name === "Array" ? checker.getTypeArguments(type as ts.TypeReference) : [];
    if (item) return `(${spell(item, [...path, "[]"])})[]`;
    if (/^(Promise|OutputInstance)$/.test(type.symbol?.name ?? "")) return "Input<string>";
    const value = type.getStringIndexType();
    return value ? `Record<string, ${spell(value, [...path, "<name>"])}>` : section(type, path);
  }

  /** A section of the settings gets a name. Any other object, such as a taint, is spelt in place. */
  function section(type: ts.Type, path: string[]): string {
    const place = declarations.push("") - 1;
    const fields = type.getProperties().map((field) => ({
      entry: entries.get([...path, field.name].join(".")),
      text: `${field.name}${field.flags & ts.SymbolFlags.Optional ? "?" : ""}: ${spell(checker.getTypeOfSymbol(field), [...path, field.name])};`,
    }));
    if (!fields.some(({ entry }) => entry?.description)) return `{ ${fields.map(({ text }) => text).join(" ")} }`;
    const order = [...entries.values()];
    fields.sort((one, other) => order.indexOf(one.entry!) - order.indexOf(other.entry!));
    const body = fields.map(({ entry, text }) => `${comment(entry!)}\n${text}`).join("\n");
    declarations[place] =
      `\n${path.length === 0 ? `/** ${ROOT_PROSE} */\n` : ""}export type ${nameOf(path)} = {\n${body}\n};\n`;
    return nameOf(path);
  }

  spell(checker.getDeclaredTypeOfSymbol(exported.find(({ name }) => name === "SchemaInput")!), []);
  return HEADER + [...new Set(declarations)].join("");
}

function unionOf(spellings: string[]): string {
  const members = new Set(spellings.map((it) => (it === "true" || it === "false" ? "boolean" : it)));
  members.delete("undefined");
  if (members.has("Input<string>")) members.delete("string");
  return [...members].join(" | ");
}

function nameOf(path: string[]): string {
  const words = path.filter((step) => /^\w+$/.test(step)).map((step) => step[0]!.toUpperCase() + step.slice(1));
  return words.length > 0 ? `${words.join("")}Config` : "ClusterArgs";
}

function comment({ description, secret, default: fallback }: Entry): string {
  const prose = `${secret ? "Secret. " : ""}${description}`;
  const isPlain = fallback !== undefined && typeof fallback !== "object";
  // A cron schedule holds the end of a comment.
  const value = JSON.stringify(fallback)?.replaceAll("*/", "*\\/");
  return isPlain ? `/**\n * ${prose}\n * @default ${value}\n */` : `/** ${prose} */`;
}
