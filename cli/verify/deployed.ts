import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { NodeInfo } from "../../components/node/node";
import { checkSettings } from "../../components/read-settings";
import { describeProblems } from "../../components/settings/problems";
import type { Settings } from "../../components/settings/schema";
import { Kube } from "./kube";

export interface Deployed {
  settings: Settings;
  kube: Pick<Kube, "endpoint" | "get" | "send" | "expiries">;
  nodes: NodeInfo[];
  template?: { name: string; id: number };
}

interface Outputs {
  kubeconfig?: string;
  nodes?: NodeInfo[];
  workerTemplate?: Deployed["template"];
}

type Config = Record<string, { value?: string; objectValue?: unknown }>;

async function pulumi(...args: string[]): Promise<string> {
  const options = { maxBuffer: Infinity, env: { ...process.env, PULUMI_SKIP_UPDATE_CHECK: "true" } };
  const { stdout } = await promisify(execFile)("pulumi", [...args, "--non-interactive"], options).catch(
    // The error's own message may quote stdout, which holds secrets.
    ({ stderr, code }: { stderr?: string; code?: string }) =>
      Promise.reject(new Error(code === "ENOENT" ? "The Pulumi CLI is not on PATH." : stderr?.trim())),
  );
  return stdout;
}

/** The stack's settings and outputs, by way of the Pulumi CLI. Without a name, the selected stack's. */
export async function readDeployed(name: string | undefined): Promise<Deployed> {
  const stack = name ?? (await pulumi("stack", "--show-name")).trim();
  const read = async <Data>(...command: string[]): Promise<Data> =>
    JSON.parse(await pulumi(...command, "--json", "--show-secrets", "--stack", stack)) as Data;
  const [outputs, config] = await Promise.all([read<Outputs>("stack", "output"), read<Config>("config")]);
  if (!outputs.kubeconfig)
    throw new Error(`${stack} has no kubeconfig output: run \`pulumi up\`, with controlPlane set.`);

  const entries = Object.entries(config)
    .filter(([key, { value }]) => key.startsWith("kubestead:") && value !== "")
    .map(([key, { value, objectValue }]): [string, unknown] => [key.replace("kubestead:", ""), objectValue ?? value]);
  const { settings, problems } = checkSettings(Object.fromEntries(entries), stack.split("/").at(-1)!);
  const errors = problems.filter(({ warning }) => !warning);
  if (errors.length > 0) throw new Error(describeProblems("These settings need mending:", errors));
  return { settings, kube: new Kube(outputs.kubeconfig), nodes: outputs.nodes ?? [], template: outputs.workerTemplate };
}
