import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { gateway } from "./network";
import { cachePath, scratchDirectory } from "./paths";
import { run, waitFor } from "./process";

export const S3 = {
  endpoint: "http://mirror.lab:9000",
  bucket: "backups",
  accessKey: "LABACCESSKEY",
  secretKey: "lab-secret-key",
};

export interface Bucket {
  /** Each object is a plain file in here. */
  folder: string;
  /** The newest last. */
  keys(): string[];
  /** Starts it anew. With `readOnly` it takes no upload, as one that is full. */
  start(options?: { readOnly?: boolean }): Promise<void>;
  stop(): Promise<void>;
}

/** rclone's S3 server, which checks signatures. It needs `run.sh --with s3`. */
export async function startS3(): Promise<Bucket> {
  const folder = join(scratchDirectory("s3"), S3.bucket);
  mkdirSync(folder, { recursive: true });
  let stop = (): Promise<unknown> => Promise.resolve();
  async function start({ readOnly = false } = {}): Promise<void> {
    await stop();
    const address = `${gateway}:${new URL(S3.endpoint).port}`;
    const options = ["--addr", address, "--auth-key", `${S3.accessKey},${S3.secretKey}`, "--dir-cache-time=1s"];
    const command = ["serve", "s3", join(folder, ".."), "--config=", ...options, `--read-only=${readOnly}`];
    const server = spawn(cachePath("s3/bin/rclone"), command, { stdio: "ignore" });
    const exited = once(server, "exit");
    stop = () => (server.kill("SIGKILL"), exited);
    await waitFor("rclone", async () => (await run("curl", ["--silent", address])).code === 0, { intervalMs: 200 });
  }
  await start();
  const keys = (): string[] =>
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .map((key) => ({ key, file: statSync(join(folder, key), { throwIfNoEntry: false }) }))
      .filter(({ file }) => file?.isFile())
      .sort((one, other) => one.file!.mtimeMs - other.file!.mtimeMs)
      .map(({ key }) => key);
  return { folder, keys, start, stop: async () => void (await stop()) };
}
