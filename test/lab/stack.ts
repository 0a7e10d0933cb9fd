// Drives the real `pulumi` CLI on a file backend. Each stack has its own project directory, state and HOME.
import { load } from "js-yaml";
import { randomUUID } from "node:crypto";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { cachePath, projectRoot, scratchDirectory } from "./paths";
import { StackFile } from "./pulumi/driver/config";
import { Run } from "./pulumi/driver/run";

export type { Step } from "./pulumi/driver/events";
export type { Progress, Result, Run } from "./pulumi/driver/run";

export interface StackOptions {
  /** Default: london-a. */
  name?: string;
  /** The stack file to start from, relative to the project. Default: Pulumi.london-a.yaml, if the project has one. */
  file?: string;
  /** The directory of Pulumi.yaml. Default: the checkout. */
  project?: string;
  /** Laid over the file. A key is a path such as `controlPlane.count`, maps are merged, and undefined removes. */
  settings?: Record<string, unknown>;
  /** Secret values, by path. */
  secrets?: Record<string, string>;
  env?: NodeJS.ProcessEnv;
}

const DEFAULT_FILE = "Pulumi.london-a.yaml";

/** Links the project's files into a new directory, so that what the CLI writes stays out of the checkout. */
function linkProject(project: string, directory: string): void {
  mkdirSync(directory, { recursive: true });
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    if (entry.isSymbolicLink()) rmSync(join(directory, entry.name));
  }
  copyFileSync(join(project, "Pulumi.yaml"), join(directory, "Pulumi.yaml"));
  const owner = existsSync(join(project, "node_modules")) ? project : projectRoot;
  symlinkSync(join(owner, "node_modules"), join(directory, "node_modules"));
  for (const entry of readdirSync(project)) {
    if (!/^(Pulumi\..*|node_modules|\.git|\.kubestead)$/.test(entry))
      symlinkSync(join(project, entry), join(directory, entry));
  }
}

/** Fills the plugin cache at the versions that the SDKs ask for. A plugin found on PATH would cause a warning. */
function installPlugins(home: string): void {
  const plugins = realpathSync(cachePath("pulumi/install/plugins"));
  for (const binary of readdirSync(plugins)) {
    const name = binary.replace("pulumi-resource-", "");
    const manifest = readFileSync(join(projectRoot, "node_modules/@pulumi", name, "package.json"), "utf8");
    const { version } = JSON.parse(manifest) as { version: string };
    const directory = join(home, ".pulumi/plugins", `resource-${name}-v${version}`);
    mkdirSync(directory, { recursive: true });
    symlinkSync(join(plugins, binary), join(directory, binary));
  }
}

/** Built from nothing, so that the caller's SSH agent and Pulumi or Proxmox credentials cannot reach a test. */
function environment(home: string, project: string, passphrase: string): NodeJS.ProcessEnv {
  const tsconfig = join(project, "tsconfig.json");
  return {
    HOME: home,
    // The CLI takes its home from the user database, not from HOME.
    PULUMI_HOME: join(home, ".pulumi"),
    PATH: [realpathSync(cachePath("pulumi/install/bin")), process.env.PATH].join(delimiter),
    PULUMI_BACKEND_URL: `file://${home}`,
    PULUMI_CONFIG_PASSPHRASE: passphrase,
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    // Unlocks `--event-log`.
    PULUMI_DEBUG_COMMANDS: "true",
    // tsx would not apply a linked tsconfig.json to the files' real paths.
    ...(existsSync(tsconfig) && { TSX_TSCONFIG_PATH: tsconfig }),
  };
}

export class Stack {
  private constructor(
    readonly name: string,
    /** Where `pulumi` runs. */
    public directory: string,
    /** All of the CLI's environment. A change applies to the next command. */
    readonly env: NodeJS.ProcessEnv,
    private readonly file: StackFile,
  ) {}

  static async create(options: StackOptions = {}): Promise<Stack> {
    const { name = "london-a", settings = {}, secrets = {} } = options;
    const project = resolve(projectRoot, options.project ?? ".");
    const home = scratchDirectory(`stack-${name}`);
    const directory = join(home, "project");
    linkProject(project, directory);
    installPlugins(home);

    const passphrase = randomUUID();
    const manifest = load(readFileSync(join(project, "Pulumi.yaml"), "utf8")) as { name: string };
    const file = new StackFile(join(directory, `Pulumi.${name}.yaml`), manifest.name, passphrase);
    const template = resolve(project, options.file ?? DEFAULT_FILE);
    if (options.file || existsSync(template)) copyFileSync(template, file.path);

    const stack = new Stack(name, directory, { ...environment(home, project, passphrase), ...options.env }, file);
    await stack.pulumi("stack", "init", name).orThrow();
    for (const [path, value] of Object.entries(settings)) file.merge(path, value);
    for (const [path, value] of Object.entries(secrets)) file.setSecret(path, value);
    return stack;
  }

  /** From now on this checkout's code and packages run the stack. Its settings and state stay. */
  useCheckout(): void {
    linkProject(projectRoot, this.directory);
    this.env.TSX_TSCONFIG_PATH = join(projectRoot, "tsconfig.json");
  }

  /** As a checkout on another machine would be. The settings can no longer be edited. */
  async move(): Promise<void> {
    const elsewhere = join(scratchDirectory("elsewhere"), "further/down");
    mkdirSync(dirname(elsewhere));
    renameSync(this.directory, elsewhere);
    this.directory = elsewhere;
    await this.pulumi("stack", "select", this.name).orThrow();
  }

  /** Sets the value at a path such as `workers.small.count`. Undefined removes it. */
  set(path: string, value: unknown): void {
    this.file.set(path, value);
  }

  setSecret(path: string, value: string): void {
    this.file.setSecret(path, value);
  }

  pulumi(...args: string[]): Run {
    return new Run(args, { cwd: this.directory, env: this.env });
  }

  preview(...flags: string[]): Run {
    return this.pulumi("preview", ...flags);
  }

  up(...flags: string[]): Run {
    return this.pulumi("up", "--yes", ...flags);
  }

  destroy(...flags: string[]): Run {
    return this.pulumi("destroy", "--yes", ...flags);
  }

  /** The stack's outputs, with secrets shown. */
  async outputs<Outputs = Record<string, unknown>>(): Promise<Outputs> {
    const { stdout } = await this.pulumi("stack", "output", "--json", "--show-secrets").orThrow();
    return JSON.parse(stdout) as Outputs;
  }

  /** The JSON text of `pulumi stack export`, with secrets encrypted. */
  async state(): Promise<string> {
    return (await this.pulumi("stack", "export").orThrow()).stdout;
  }

  /** Puts back what `state()` gave. */
  async importState(text: string): Promise<void> {
    const file = join(scratchDirectory("state"), "state.json");
    writeFileSync(file, text);
    await this.pulumi("stack", "import", "--file", file).orThrow();
  }
}
