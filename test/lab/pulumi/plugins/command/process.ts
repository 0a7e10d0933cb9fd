// What local and remote commands share: stdin, captured output, live lines and the form of a failure.
import { isUtf8 } from "node:buffer";
import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import type { Context } from "../provider";

export type Environment = Record<string, string>;
export type Output = Record<"stdout" | "stderr", string>;

export interface CommandInputs {
  stdin?: string;
  environment?: Environment;
  logging?: "stdout" | "stderr" | "stdoutAndStderr" | "none";
  addPreviousOutputInEnv?: boolean;
}

export interface Process {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Settles when the process ends, with the reason if it failed. */
  failure: Promise<string | undefined>;
}

export type Start<Inputs> = (
  script: string,
  inputs: Inputs,
  previous: Environment,
  context: Context,
) => Promise<Process>;

const LONGEST_LINE = 64 * 1024;

function previousOutput(inputs: CommandInputs, { stdout, stderr }: Output): Environment {
  if (inputs.addPreviousOutputInEnv === false) return {};
  return { ...(stdout && { PULUMI_COMMAND_STDOUT: stdout }), ...(stderr && { PULUMI_COMMAND_STDERR: stderr }) };
}

export async function run<Inputs extends CommandInputs>(
  start: Start<Inputs>,
  script: string,
  inputs: Inputs,
  previous: Output,
  context: Context,
): Promise<Output> {
  const child = await start(script, inputs, previousOutput(inputs, previous), context);
  const { logging = "stdoutAndStderr", stdin = "" } = inputs;
  const captured = { stdout: [] as Buffer[], stderr: [] as Buffer[], both: [] as Buffer[] };
  const drained = (["stdout", "stderr"] as const).map((name) => {
    const stream = child[name].on("data", (chunk: Buffer) => {
      captured[name].push(chunk);
      captured.both.push(chunk);
    });
    const isLogged = logging === name || logging === "stdoutAndStderr";
    return isLogged ? logLines(stream, context) : finished(stream, { writable: false });
  });
  // A script may end without reading its input.
  child.stdin.on("error", () => {}).end(stdin);

  const [failure] = await Promise.all([child.failure, Promise.allSettled(drained)]);
  if (failure) throw new Error(`${failure}: running ${JSON.stringify(script)}:\n${Buffer.concat(captured.both)}`);
  return { stdout: asProperty(captured.stdout), stderr: asProperty(captured.stderr) };
}

/** The plugin's reader gives up at a longer line. Nothing reads that stream again, so the command never ends. */
function logLines(stream: Readable, context: Context): Promise<void> {
  return new Promise((resolve) => {
    let rest = "";
    const log = (line: string): void => context.log("status", Buffer.from(line, "latin1").toString());
    const end = (): void => {
      if (rest) log(rest);
      resolve();
    };
    const read = (chunk: Buffer): void => {
      const lines = (rest + chunk.toString("latin1")).split(/\r?\n/);
      if (lines.some(({ length }) => length >= LONGEST_LINE))
        return void stream.off("data", read).off("end", end).pause();
      rest = lines.pop()!;
      lines.forEach(log);
    };
    stream.on("data", read).on("end", end);
  });
}

function asProperty(chunks: Buffer[]): string {
  const bytes = Buffer.concat(chunks);
  if (!isUtf8(bytes)) throw new Error("grpc: error while marshaling: string field contains invalid UTF-8");
  return bytes.toString().replace(/\n$/, "");
}
