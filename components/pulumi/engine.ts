// What a dynamic provider needs of the engine, and Pulumi does not hand it.
import { promisify } from "node:util";
import type { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import { getEngine, resetOptions } from "@pulumi/pulumi/runtime/settings";

/** Rejects once the engine has gone, which is how a provider that outlives it comes to stop. */
async function log(severity: LogSeverity, message: string, isEphemeral: boolean): Promise<void> {
  // A plugin's last argument is the engine's address.
  if (!getEngine()) resetOptions("", "", 1, process.argv.at(-1)!, "", false, "");
  const engine = getEngine() as EngineClient;
  const request = new LogRequest().setSeverity(severity).setMessage(message).setEphemeral(isEphemeral);
  await promisify<LogRequest, unknown>(engine.log.bind(engine))(request);
}

export const say = (message: string): Promise<void> => log(LogSeverity.INFO, message, false);

export const warn = (message: string): Promise<void> => log(LogSeverity.WARNING, message, false);

export const requireEngine = (): Promise<void> => log(LogSeverity.DEBUG, "a step begins", true);

/** Shown until the next one, and not in the summary. */
export const showStatus = (message: string): Promise<void> => log(LogSeverity.INFO, message, true);
