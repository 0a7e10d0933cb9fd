import { existsSync, readFileSync, writeFileSync } from "node:fs";
// Unlike js-yaml, it keeps a file's comments and spellings.
import { type Document, isMap, parse, parseDocument } from "yaml";
import type { ClusterArgs } from "../../components/settings/args";
import { isProject, PROJECT_NAME } from "./project";

type Tree = Record<string, unknown>;

const SCHEMA = "docs/stack.schema.json";

function newFile(): string {
  return `# yaml-language-server: $schema=${existsSync(SCHEMA) ? SCHEMA : `node_modules/kubestead/${SCHEMA}`}\n`;
}

/** Pulumi.<stack>.yaml in the current folder. Settings can only be added to it. */
export class StackFile {
  readonly path: string;
  /** By path. Pulumi encrypts them, once the stack is there. */
  readonly secrets = new Map<string, string>();
  private readonly prefix: string;
  private readonly document: Document;

  constructor(private readonly stack: string) {
    this.path = `Pulumi.${stack}.yaml`;
    this.prefix = `${isProject() ? (parse(readFileSync("Pulumi.yaml", "utf8")) as { name: string }).name : PROJECT_NAME}:`;
    this.document = parseDocument(existsSync(this.path) ? readFileSync(this.path, "utf8") : newFile());
    const [error] = this.document.errors;
    if (error) throw new Error(`${this.path} is not valid YAML at line ${error.linePos?.[0].line}; mend that first`);
  }

  get(path: string): unknown {
    return path.split(".").reduce<unknown>((tree, key) => (tree as Tree | undefined)?.[key] ?? undefined, this.args());
  }

  has(path: string): boolean {
    return this.get(path) !== undefined;
  }

  add(path: string, value: unknown): void {
    if (this.has(path)) return;
    const [section = "", ...rest] = path.split(".");
    // Pulumi takes a key with no namespace as the project's own.
    const keys = ["config", this.document.hasIn(["config", section]) ? section : this.prefix + section, ...rest];
    for (let depth = 0; depth < keys.length; depth++) {
      const above = keys.slice(0, depth);
      const node = this.document.getIn(above) ?? undefined;
      // A key with nothing after it is not yet a map, and `{}` would put all that follows on one line.
      if (node === undefined) this.document.setIn(above, this.document.createNode({}));
      else if (isMap(node) && node.items.length === 0) node.flow = false;
    }
    this.document.setIn(keys, this.document.createNode(value));
  }

  addSecret(path: string, value: string): void {
    if (!this.has(path)) this.secrets.set(path, value);
  }

  /** The settings as the program will get them, with this token. */
  argsWith(apiToken: string): ClusterArgs {
    const args = this.args();
    for (const [path, value] of [...this.secrets, ["proxmox.apiToken", apiToken] as const]) {
      const keys = path.split(".");
      keys.slice(0, -1).reduce((tree, key) => (tree[key] ??= {}) as Tree, args)[keys.at(-1)!] = value;
    }
    return args;
  }

  save(): void {
    writeFileSync(this.path, this.document.toString({ lineWidth: 0, flowCollectionPadding: false }));
  }

  /** Pulumi puts its own keys after the settings, where people add theirs. */
  moveSettingsLast(): void {
    const saved = new StackFile(this.stack);
    const { contents } = saved.document;
    const rank = ({ key }: { key: unknown }): number => Number(String(key) === "config");
    if (isMap(contents)) contents.items.sort((one, other) => rank(one) - rank(other));
    saved.save();
  }

  /** An encrypted value becomes a promise, which the checks take as a secret that is known later. */
  private args(): Tree {
    const reviver = (_key: unknown, value: unknown): unknown =>
      (value as Tree | null)?.secure ? new Promise(() => {}) : value;
    const { config } = (this.document.toJS({ reviver }) ?? {}) as { config?: Tree };
    const entries = Object.entries(config ?? {}).map(([key, value]) => [key.replace(this.prefix, ""), value] as const);
    return Object.fromEntries(entries.filter(([key]) => !key.includes(":")));
  }
}
