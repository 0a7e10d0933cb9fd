// A double of pulumi-language-nodejs. It only starts the SDK's own program loader.
import { LanguageRuntimeService } from "@pulumi/pulumi/proto/language_grpc_pb";
import { GetRequiredPluginsResponse, RunRequest, RunResponse } from "@pulumi/pulumi/proto/language_pb";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { engineAddress, serve, unary } from "./serve";

interface RuntimeOptions {
  typescript?: boolean;
  nodeargs?: string;
  tsconfig?: string;
}

/** The loader's exit code for "the user has already seen the error". */
const ALREADY_REPORTED = 32;

const cancellation = new AbortController();

function runtimeOptions(options: Record<string, unknown>): RuntimeOptions {
  for (const [name, type] of Object.entries({ typescript: "boolean", nodeargs: "string", tsconfig: "string" })) {
    if (name in options && typeof options[name] !== type) throw new Error(`${name} option must be a ${type}`);
  }
  return options;
}

async function run(request: RunRequest): Promise<RunResponse> {
  const info = request.getInfo()!;
  const { typescript = true, nodeargs = "", tsconfig } = runtimeOptions(info.getOptions()?.toJavaScript() ?? {});
  const loader = createRequire(join(info.getProgramDirectory(), "/")).resolve("@pulumi/pulumi/cmd/run");
  const flags = Object.entries({
    monitor: request.getMonitorAddress(),
    engine: engineAddress,
    organization: request.getOrganization(),
    project: request.getProject(),
    "root-directory": info.getRootDirectory(),
    stack: request.getStack(),
    pwd: info.getProgramDirectory(),
    "dry-run": request.getDryrun(),
    parallel: request.getParallel(),
  }).map(([name, value]) => `--${name}=${value}`);

  const { split } = await import("shlex");
  const args = [...split(nodeargs), loader, ...flags, info.getEntryPoint(), ...request.getArgsList()];
  const program = spawn(process.execPath, args, {
    stdio: ["ignore", "inherit", "inherit"],
    signal: cancellation.signal,
    killSignal: "SIGINT",
    env: {
      ...process.env,
      PULUMI_CONFIG: JSON.stringify(Object.fromEntries(request.getConfigMap().toArray())),
      PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(request.getConfigsecretkeysList()),
      PULUMI_NODEJS_TYPESCRIPT: typescript ? "true" : undefined,
      PULUMI_NODEJS_TSCONFIG_PATH: tsconfig,
    },
  });
  const [code] = (await once(program, "exit")) as [number | null];
  if (code === ALREADY_REPORTED) return new RunResponse().setBail(true);
  return new RunResponse().setError(code === 0 ? "" : `Program exited with non-zero exit code: ${code ?? -1}`);
}

serve(LanguageRuntimeService, {
  getPluginInfo: unary(() => new PluginInfo()),
  // Every plugin is on PATH, so there is nothing to install.
  getRequiredPlugins: unary(() => new GetRequiredPluginsResponse()),
  run: unary(run),
  cancel: unary(() => {
    cancellation.abort();
    return new Empty();
  }),
});
