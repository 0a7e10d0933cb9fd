import { randomUUID } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

/** With mode 0600, and whole or not at all. A link stays a link. */
export async function writePrivateFile(path: string, content: string | AsyncIterable<Buffer>): Promise<void> {
  const target = existsSync(path) ? realpathSync(path) : path;
  const part = `${target}.${randomUUID()}`;
  await mkdir(dirname(target), { recursive: true, mode: 0o700 });
  try {
    await writeFile(part, content, { mode: 0o600 });
    await rename(part, target);
  } finally {
    await rm(part, { force: true });
  }
}
