import { promisify } from "node:util";
import type { Client, ClientChannel, ExecOptions } from "ssh2";
import type { Context } from "../provider";
import { type Connection, dial } from "./dial";
import type { CommandInputs, Environment, Process, Start } from "./process";

interface RemoteInputs extends CommandInputs {
  connection: Connection;
}

const refusal = (name: string): string =>
  `Unable to set '${name}'. This only works if your SSH server is configured to accept these variables via AcceptEnv.`;

/** ssh2 cannot tell which of several variables was refused, so each is first offered alone. */
async function accepts(client: Client, name: string, value: string): Promise<boolean> {
  const exec = promisify<string, ExecOptions, ClientChannel>(client.exec.bind(client));
  try {
    (await exec(":", { env: { [name]: value } })).resume();
    return true;
  } catch {
    return false;
  }
}

async function negotiate(
  client: Client,
  needed: Environment,
  offered: Environment,
  context: Context,
): Promise<Environment> {
  const environment = { ...needed };
  for (const [name, value] of Object.entries(needed)) {
    if (await accepts(client, name, value)) continue;
    context.log("error", refusal(name));
    throw new Error(`could not set environment variable "${name}": ssh: setenv failed`);
  }
  for (const [name, value] of Object.entries(offered)) {
    if (await accepts(client, name, value)) environment[name] = value;
    else context.log("warning", refusal(name));
  }
  return environment;
}

function describeExit(code: number | null | undefined, signal: string | undefined): string | undefined {
  if (signal) return `Process exited from signal ${signal.replace(/^SIG/, "")}`;
  if (typeof code !== "number") return "wait: remote command exited without exit status or exit signal";
  return code === 0 ? undefined : `Process exited with status ${code}`;
}

/** No terminal, no time-out and no keepalive: once connected, this waits for as long as the script runs. */
function execute(client: Client, script: string, env: Environment): Promise<Process> {
  return new Promise((resolve, reject) => {
    client.exec(script, Object.keys(env).length > 0 ? { env } : {}, (error, channel) => {
      if (error) return reject(error);
      const failure = new Promise<string | undefined>((settle) => {
        channel.on("close", (code?: number | null, signal?: string) => {
          client.end();
          settle(describeExit(code, signal));
        });
      });
      resolve({ stdin: channel, stdout: channel, stderr: channel.stderr, failure });
    });
  });
}

export const startRemote: Start<RemoteInputs> = async (script, inputs, previous, context) => {
  const client = await dial(inputs.connection, context);
  try {
    return await execute(client, script, await negotiate(client, inputs.environment ?? {}, previous, context));
  } catch (error) {
    client.end();
    throw error;
  }
};
