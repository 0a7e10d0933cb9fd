import { checkSettings } from "../components/resources/read-settings";
import { describeProblems } from "../components/settings/problems";
import type { Settings } from "../components/settings/schema";
import { readStack } from "./pulumi";
import { UsageError } from "./usage-error";

type Config = Record<string, { value?: string; objectValue?: unknown }>;

/** Those of the stack file. Undefined for a program of the user's own. */
export async function configuredSettings(stack: string): Promise<Settings | undefined> {
  const config = await readStack<Config>(stack, "config", "--json");
  const entries = Object.entries(config)
    .filter(([key, { value }]) => key.startsWith("kubestead:") && value !== "")
    .map(([key, { value, objectValue }]): [string, unknown] => [key.replace("kubestead:", ""), objectValue ?? value]);
  if (entries.length === 0) return undefined;
  const { settings, problems } = checkSettings(Object.fromEntries(entries), stack.split("/").at(-1)!);
  const errors = problems.filter(({ warning }) => !warning);
  if (errors.length > 0) throw new UsageError(describeProblems("These settings need mending:", errors));
  return settings;
}
