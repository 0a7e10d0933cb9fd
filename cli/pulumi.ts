// What the Pulumi CLI knows of a stack.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { unknownName, UsageError } from "./usage-error";

export interface StackFlags {
  stack?: string;
  cluster?: string;
}

/** A secret goes as `input`. */
export async function pulumi(args: string[], input = ""): Promise<string> {
  const options = { maxBuffer: Infinity, env: { ...process.env, PULUMI_SKIP_UPDATE_CHECK: "true" } };
  const running = promisify(execFile)("pulumi", [...args, "--non-interactive"], options);
  running.child.stdin!.on("error", () => {}).end(input);
  const { stdout } = await running.catch(
    // The error's own message may quote stdout, which holds secrets.
    ({ stderr, code }: { stderr?: string; code?: string }) =>
      Promise.reject(new UsageError(code === "ENOENT" ? "the Pulumi CLI is not on PATH" : stderr?.trim())),
  );
  return stdout;
}

export async function stackName({ stack }: StackFlags): Promise<string> {
  return stack ?? (await pulumi(["stack", "--show-name"])).trim();
}

/** An export shows a secret as an object that holds its JSON. */
function openSecrets(_key: string, value: unknown): unknown {
  const { plaintext, "4dabf18193072939515e22adb298388d": signature } = (value ?? {}) as Record<string, string>;
  return signature && plaintext !== undefined ? JSON.parse(plaintext, openSecrets) : value;
}

/** The JSON that a command prints for this stack, with its secrets in the clear. */
export async function readStack<Data>(stack: string, ...command: string[]): Promise<Data> {
  const printed = await pulumi([...command, "--show-secrets", "--stack", stack]).catch(async (error: Error) => {
    if (!/no stack named|not found/.test(error.message)) throw error;
    const stacks = JSON.parse(await pulumi(["stack", "ls", "--json"])) as { name: string }[];
    const names = stacks.map(({ name }) => name);
    throw names.includes(stack) ? error : unknownName("stack", stack, names);
  });
  return JSON.parse(printed, openSecrets) as Data;
}
