import { once } from "node:events";
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { Client, type ParsedKey, utils } from "ssh2";
import { configuration } from "../provider";
import { api } from "./client";

interface Login {
  username?: string;
  password?: string;
  privateKey?: string;
  agent?: boolean;
  nodes?: { name: string; address: string; port?: number }[];
}

async function gatewaySide(node: string): Promise<{ address?: string; port?: number }> {
  const interfaces = await api<{ address?: string; gateway?: string }[]>("GET", `/nodes/${node}/network`);
  return { address: interfaces.find(({ gateway }) => gateway)?.address };
}

/** An unknown host is added to ~/.ssh/known_hosts. A known one must show a key that is listed there. */
function isTrusted(name: string, key: Buffer): boolean {
  const file = join(homedir(), ".ssh/known_hosts");
  mkdirSync(dirname(file), { recursive: true });
  const entry = `${name} ${(utils.parseKey(key) as ParsedKey).type} ${key.toString("base64")}`;
  const known = readFileSync(file, { encoding: "utf8", flag: "a+" })
    .split("\n")
    .filter((line) => line.startsWith(`${name} `));
  if (known.length === 0) appendFileSync(file, `${entry}\n`);
  return known.length === 0 || known.includes(entry);
}

/** One connection for each file, and no second try. */
export async function upload(node: string, path: string, data: string, mode?: string): Promise<void> {
  const { nodes, agent, ...login } = JSON.parse((configuration.ssh as string | undefined) ?? "{}") as Login;
  const { address = node, port = 22 } = nodes?.find(({ name }) => name === node) ?? (await gatewaySide(node));
  const client = new Client().connect({
    ...login,
    host: address,
    port,
    agent: agent ? process.env.SSH_AUTH_SOCK : undefined,
    hostVerifier: (key: Buffer) => isTrusted(port === 22 ? address : `[${address}]:${port}`, key),
  });
  try {
    await once(client, "ready");
    const sftp = await promisify(client.sftp.bind(client))();
    // SFTP has one error for a folder that exists and for one that cannot be made. The write then tells.
    await new Promise((made) => sftp.mkdir(dirname(path), made));
    await promisify<string, string>(sftp.writeFile.bind(sftp))(path, data);
    if (mode) await promisify(sftp.chmod.bind(sftp))(path, mode);
  } finally {
    client.on("error", () => {}).end();
  }
}
