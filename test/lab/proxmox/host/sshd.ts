import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export interface RootLogin {
  user: "root";
  privateKey: string;
  publicKey: string;
  password: string;
}

function generateKey(file: string): { privateKey: string; publicKey: string } {
  mkdirSync(dirname(file), { recursive: true });
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "", "-f", file]);
  return { privateKey: readFileSync(file, "utf8"), publicKey: readFileSync(`${file}.pub`, "utf8").trim() };
}

export function createRootLogin(directory: string): RootLogin {
  return { user: "root", password: randomBytes(12).toString("hex"), ...generateKey(join(directory, "root_key")) };
}

/** Gives the host whose files are under `root` the login and a host key of its own, and returns that key. */
export function installSshd(root: string, login: RootLogin): string {
  const hash = execFileSync("openssl", ["passwd", "-6", "-stdin"], { input: login.password, encoding: "utf8" });
  for (const directory of ["etc", "root/.ssh"]) mkdirSync(join(root, directory), { recursive: true });
  writeFileSync(join(root, "etc/shadow"), `root:${hash.trim()}:20000:0:99999:7:::\n`, { mode: 0o600 });
  writeFileSync(join(root, "root/.ssh/authorized_keys"), `${login.publicKey}\n`);
  return generateKey(join(root, "run/host_key")).publicKey;
}

/** Starts a real sshd on the host's port 22, and returns the function that stops it. */
export async function serveSsh(root: string, shared: string, address: string): Promise<() => Promise<void>> {
  const sshd = spawn("unshare", ["--mount", "sh", join(__dirname, "sshd.sh"), root, shared, address], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(sshd, "exit");
  let log = "";
  await new Promise<void>((resolve, reject) => {
    sshd.stderr.on("data", (chunk: Buffer) => {
      log += chunk.toString();
      if (log.includes("Server listening")) resolve();
    });
    exited.then(() => reject(new Error(`sshd did not start on ${address}: ${log}`)), reject);
  });
  return async () => {
    sshd.kill();
    await exited;
    sshd.stderr.destroy();
  };
}
