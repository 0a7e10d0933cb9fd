// A double of the command plugin, version 1.2.1, awkward habits included.
import { randomBytes } from "node:crypto";
import { type Context, type ResourceType, serveProvider } from "../provider";
import { secret } from "../values";
import { copyType } from "./copy";
import { startLocal } from "./local";
import { type CommandInputs, type Output, run, type Start } from "./process";
import { startRemote } from "./remote";

function commandType<Inputs extends CommandInputs>(start: Start<Inputs>): ResourceType {
  /** With no script for this step nothing runs, and nothing is dialled. */
  async function step(
    script: unknown,
    inputs: object,
    { stdout = "", stderr = "" }: Partial<Output>,
    context: Context,
  ): Promise<Output> {
    if (typeof script !== "string") return { stdout, stderr };
    return run(start, script, inputs as Inputs, { stdout, stderr }, context);
  }

  return {
    computed: ["stdout", "stderr"],
    check: (inputs) => ("connection" in inputs ? { ...inputs, connection: secret(inputs.connection) } : inputs),
    replacedBy: (input) => input === "triggers",
    create: async (inputs, context) => ({
      id: context.name + randomBytes(4).toString("hex"),
      outputs: await step(inputs.create, inputs, {}, context),
    }),
    update: (inputs, state, context) => step(inputs.update ?? inputs.create, inputs, state, context),
    delete: async (state, context) => {
      await step(state.delete, state, state, context);
    },
  };
}

serveProvider("1.2.1", {
  "command:local:Command": commandType(startLocal),
  "command:remote:Command": commandType(startRemote),
  "command:remote:CopyToRemote": copyType,
});
