// Reads a restic repository, by the format that restic documents. So backups can be listed with no cluster.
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

const FILES_AT_ONCE = 16;
const COMPRESSED = 2;

export class Repository {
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
      this.snapshot(id).then(
        (snapshot) => snapshots.push(snapshot),
        () => {},
      ),
    );
    return { snapshots, unreadable: ids.length - snapshots.length };
  }

  private async snapshot(id: string): Promise<ResticSnapshot> {
    const content = decrypt(await this.reader.read(`snapshots/${id}`), this.key);
    if (!content) throw new Error(`the snapshot ${id} is damaged`);
    const json = content[0] === COMPRESSED ? Buffer.from(decompress(content.subarray(1))) : content;
    return { ...(JSON.parse(json.toString()) as ResticSnapshot), id };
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
