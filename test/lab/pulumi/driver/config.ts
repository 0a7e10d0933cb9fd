// Edits a stack file as `pulumi config set --path` would, without a start of the CLI for each value.
import { dump, load } from "js-yaml";
import { createCipheriv, pbkdf2Sync, randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";

type Tree = Record<string, unknown>;

interface Contents {
  encryptionsalt?: string;
  config?: Tree;
}

const isMap = (value: unknown): value is Tree => typeof value === "object" && value !== null && !Array.isArray(value);

function merged(base: unknown, overlay: unknown): unknown {
  if (!isMap(base) || !isMap(overlay)) return overlay;
  return { ...base, ...Object.fromEntries(Object.keys(overlay).map((key) => [key, merged(base[key], overlay[key])])) };
}

/** A copy of the tree with one value changed. Undefined removes it. */
function changed(tree: unknown, [key, ...rest]: (string | number)[], change: (old: unknown) => unknown): unknown {
  if (key === undefined) return change(tree);
  const value = changed((tree as Tree | undefined)?.[key], rest, change);
  if (value === undefined && tree === undefined) return undefined;
  if (typeof key === "string") return { ...(tree as Tree), [key]: value };
  return ((tree ?? []) as unknown[]).toSpliced(key, 1, ...(value === undefined ? [] : [value]));
}

/** Splits `a.b[0]["c.d"]` into its keys. */
function parsePath(path: string): (string | number)[] {
  return [...path.matchAll(/\[(\d+)\]|\["([^"]*)"\]|[^.[]+/g)].map(([plain, index, quoted]) =>
    index === undefined ? (quoted ?? plain) : Number(index),
  );
}

export class StackFile {
  private key?: Buffer;

  constructor(
    readonly path: string,
    private readonly project: string,
    private readonly passphrase: string,
  ) {}

  set(path: string, value: unknown): void {
    this.edit(path, () => value);
  }

  /** Like `set`, but a map keeps the keys that the new value does not name. */
  merge(path: string, value: unknown): void {
    this.edit(path, (old) => merged(old, value));
  }

  /** Encrypts as Pulumi's passphrase provider does. */
  setSecret(path: string, value: string): void {
    const salt = Buffer.from(this.read().encryptionsalt!.split(":")[1]!, "base64");
    this.key ??= pbkdf2Sync(this.passphrase, salt, 1_000_000, 32, "sha256");
    const nonce = randomBytes(12);
    const cipher = createCipheriv("aes-256-gcm", this.key, nonce);
    const sealed = Buffer.concat([cipher.update(value, "utf8"), cipher.final(), cipher.getAuthTag()]);
    this.set(path, { secure: `v1:${nonce.toString("base64")}:${sealed.toString("base64")}` });
  }

  private read(): Contents {
    return load(readFileSync(this.path, "utf8")) as Contents;
  }

  private edit(path: string, change: (old: unknown) => unknown): void {
    const [first, ...rest] = parsePath(path);
    const key = String(first).includes(":") ? String(first) : `${this.project}:${first}`;
    // `dump` leaves out keys whose value is undefined.
    writeFileSync(this.path, dump(changed(this.read(), ["config", key, ...rest], change), { noRefs: true }));
  }
}
