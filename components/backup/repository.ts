// Reads a restic repository, by the format that restic documents. So a plan can name a backup before any machine exists.
import { createCipheriv, createDecipheriv, scryptSync, timingSafeEqual } from "node:crypto";
import { poly1305 } from "@noble/ciphers/_poly1305";
import { decompress } from "fzstd";
import { inTurn } from "../pulumi/in-turn";
import { type Bucket, BucketReader, locationOf } from "./bucket";

export interface RepositoryAccess {
  bucket: Bucket;
  password: string;
}

export interface ResticSnapshot {
  id: string;
  time: string;
  tree: string;
  tags?: string[];
  summary?: { total_bytes_processed: number };
}

interface Key {
  encrypt: Buffer;
  /** Of the MAC, which is Poly1305-AES. */
  k: Buffer;
  r: Buffer;
}

interface Index {
  packs: { id: string; blobs: { id: string; offset: number; length: number; uncompressed_length?: number }[] }[];
}

interface Tree {
  nodes: { name: string; subtree?: string; content?: string[] }[];
}

const FILES_AT_ONCE = 16;
const COMPRESSED = 2;

export class Repository {
  private readonly indexes = new Map<string, Index>();

  private constructor(
    private readonly reader: BucketReader,
    private readonly key: Key,
  ) {}

  /** Undefined where there is none. */
  static async open({ bucket, password }: RepositoryAccess): Promise<Repository | undefined> {
    const reader = new BucketReader(bucket);
    const names = await reader.list("keys");
    for (const name of names) {
      const key = masterKey(await reader.read(`keys/${name}`), password);
      if (key) return new Repository(reader, key);
    }
    if (names.length > 0) throw new Error(`the password does not open the repository at ${locationOf(bucket)}`);
    return undefined;
  }

  /** One that is damaged, or is pruned meanwhile, must not hide the others. */
  async snapshots(): Promise<{ snapshots: ResticSnapshot[]; unreadable: number }> {
    const [ids, snapshots] = [await this.reader.list("snapshots"), [] as ResticSnapshot[]];
    await inTurn(ids, FILES_AT_ONCE, (id) =>
      this.document<ResticSnapshot>(`snapshots/${id}`).then(
        (snapshot) => snapshots.push({ ...snapshot, id }),
        () => {},
      ),
    );
    return { snapshots, unreadable: ids.length - snapshots.length };
  }

  /** For a small file at the top of a snapshot. */
  async readFile(tree: string, name: string): Promise<string> {
    const { nodes } = JSON.parse((await this.blob(tree)).toString()) as Tree;
    const parts: Buffer[] = [];
    for (const id of nodes.find((node) => node.name === name)?.content ?? []) parts.push(await this.blob(id));
    return Buffer.concat(parts).toString();
  }

  private async blob(id: string): Promise<Buffer> {
    for (const name of await this.reader.list("index")) {
      if (!this.indexes.has(name)) this.indexes.set(name, await this.document<Index>(`index/${name}`));
      for (const pack of this.indexes.get(name)!.packs) {
        const place = pack.blobs.find((blob) => blob.id === id);
        if (!place) continue;
        const content = await this.decrypted(`data/${pack.id.slice(0, 2)}/${pack.id}`, place);
        return place.uncompressed_length ? Buffer.from(decompress(content)) : content;
      }
    }
    throw new Error("the repository lacks a part of that backup; see `restic check`");
  }

  private async document<Content>(path: string): Promise<Content> {
    const content = await this.decrypted(path);
    const json = content[0] === COMPRESSED ? Buffer.from(decompress(content.subarray(1))) : content;
    return JSON.parse(json.toString()) as Content;
  }

  private async decrypted(path: string, part?: { offset: number; length: number }): Promise<Buffer> {
    const content = decrypt(await this.reader.read(path, part), this.key);
    if (!content) throw new Error(`the repository's file ${path} is damaged; see \`restic check --read-data\``);
    return content;
  }
}

/** Undefined for another password. */
function masterKey(file: Buffer, password: string): Key | undefined {
  type KeyFile = Record<"N" | "r" | "p", number> & Record<"salt" | "data", string>;
  const { N, r, p, salt, data } = JSON.parse(file.toString()) as KeyFile;
  const bytes = (base64: string): Buffer => Buffer.from(base64, "base64");
  const derived = scryptSync(password, bytes(salt), 64, { N, r, p, maxmem: 2 ** 30 });
  const own = { encrypt: derived.subarray(0, 32), k: derived.subarray(32, 48), r: derived.subarray(48) };
  const opened = decrypt(bytes(data), own);
  if (!opened) return undefined;
  const { encrypt, mac } = JSON.parse(opened.toString()) as { encrypt: string; mac: { k: string; r: string } };
  return { encrypt: bytes(encrypt), k: bytes(mac.k), r: bytes(mac.r) };
}

/** Undefined unless its MAC is right. */
function decrypt(sealed: Buffer, { encrypt, k, r }: Key): Buffer | undefined {
  if (sealed.length < 32) return undefined;
  const [nonce, text, mac] = [sealed.subarray(0, 16), sealed.subarray(16, -16), sealed.subarray(-16)];
  const oneTimeKey = Buffer.concat([r, createCipheriv("aes-128-ecb", k, null).update(nonce)]);
  if (!timingSafeEqual(poly1305(text, oneTimeKey), mac)) return undefined;
  return createDecipheriv("aes-256-ctr", encrypt, nonce).update(text);
}
