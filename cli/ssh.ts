import { promisify } from "node:util";
import type { Client, ClientChannel, ExecOptions, PseudoTtyOptions } from "ssh2";
import type { StackFlags } from "./pulumi";
import { withSsh } from "./remote";
import { nodeNamed, readCluster } from "./stored-cluster";

/** As OpenSSH has it, for a session that ends with no code. */
const CUT_OFF = 255;

/** The key stays in this process's memory. */
export async function ssh(flags: StackFlags, name: string, command: string[]): Promise<number> {
  const cluster = await readCluster(flags);
  const node = nodeNamed(cluster, name);
  return withSsh(cluster, async (connections) => {
    const client = await connections.dial(node, { patienceSeconds: 0 });
    return session(client, command.join(" ")).finally(() => client.end());
  });
}

async function session(client: Client, command: string): Promise<number> {
  const { stdin, stdout, stderr } = process;
  const hasTerminal = !command && stdin.isTTY;
  const terminal = hasTerminal && { term: process.env.TERM, rows: stdout.rows, cols: stdout.columns };
  const channel = await (command
    ? promisify<string, ExecOptions, ClientChannel>(client.exec.bind(client))(command, {})
    : promisify<PseudoTtyOptions | false, ClientChannel>(client.shell.bind(client))(terminal));
  const exit = new Promise<unknown>((resolve) => channel.on("close", resolve));
  if (hasTerminal) {
    stdin.setRawMode(true);
    stdout.on("resize", () => channel.setWindow(stdout.rows, stdout.columns, 0, 0));
  }
  stdin.pipe(channel).pipe(stdout, { end: false });
  channel.stderr.pipe(stderr, { end: false });

  const code = await exit;
  if (hasTerminal) stdin.setRawMode(false);
  stdin.destroy();
  return typeof code === "number" ? code : CUT_OFF;
}
