// What local and remote commands share: stdin, captured output, live lines and the form of a failure.
import { createInterface } from "node:readline";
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
  const captured = { stdout: "", stderr: "", both: "" };
  const drained = (["stdout", "stderr"] as const).map((name) => {
    const stream = child[name].setEncoding("utf8");
    stream.on("data", (text: string) => {
      captured[name] += text;
      captured.both += text;
    });
    if (logging === name || logging === "stdoutAndStderr") {
      createInterface(stream).on("line", (line) => context.log("status", line));
    }
    return finished(stream, { writable: false });
  });
  // A script may end without reading its input.
  child.stdin.on("error", () => {}).end(stdin);

  const [failure] = await Promise.all([child.failure, Promise.allSettled(drained)]);
  if (failure) throw new Error(`${failure}: running ${JSON.stringify(script)}:\n${captured.both}`);
  return { stdout: captured.stdout.replace(/\n$/, ""), stderr: captured.stderr.replace(/\n$/, "") };
}
