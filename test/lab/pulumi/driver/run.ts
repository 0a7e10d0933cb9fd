import type { EngineEvent } from "@pulumi/pulumi/automation";
import { type ChildProcessByStdio, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { scratchDirectory } from "../../paths";
import { waitFor } from "../../process";
import { isChange, type Step, StepLog } from "./events";

export interface Progress {
  /** What a user sees: stdout and stderr together. */
  text: string;
  stdout: string;
  /** What the command did or, for `preview`, what it would do. */
  steps: Step[];
  /** The steps that the console reports as changes. */
  changes: Step[];
  events: EngineEvent[];
}

export interface Result extends Progress {
  /** Null if the command was killed. */
  code: number | null;
}

const COMMANDS_WITH_EVENTS = ["up", "preview", "refresh", "destroy"];

/** One call of the `pulumi` CLI, which starts at once. Await it for its result, whatever its exit code. */
export class Run implements PromiseLike<Result> {
  private readonly child: ChildProcessByStdio<null, Readable, Readable>;
  private readonly result: Promise<Result>;
  private readonly log = new StepLog();
  private readonly events: EngineEvent[] = [];
  private text = "";
  private stdout = "";
  private killed = false;
  private shouldKill?: (progress: Progress) => boolean;

  constructor(
    private readonly args: string[],
    options: { cwd: string; env: NodeJS.ProcessEnv },
  ) {
    const eventLog = COMMANDS_WITH_EVENTS.includes(args[0] ?? "") ? this.openEventLog() : undefined;
    this.child = spawn("pulumi", [...args, "--non-interactive", ...(eventLog ? ["--event-log", eventLog.path] : [])], {
      ...options,
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        this.text += text;
        if (stream === this.child.stdout) this.stdout += text;
        this.killIfDue();
      });
    }
    this.result = once(this.child, "close")
      .finally(() => eventLog?.close())
      .then(([code]) => ({ ...this.progress(), code: code as number | null }));
  }

  get then(): Promise<Result>["then"] {
    return this.result.then.bind(this.result);
  }

  /** Also the id of the session that holds the program and every plugin. */
  get pid(): number {
    return this.child.pid!;
  }

  /** The result of a command that must succeed. */
  async orThrow(): Promise<Result> {
    const result = await this.result;
    if (result.code !== 0) throw new Error(`pulumi ${this.args[0]} ended with code ${result.code}:\n${result.text}`);
    return result;
  }

  /** Also shows the console text as it comes. */
  stream(destination: NodeJS.WritableStream = process.stdout): this {
    for (const stream of [this.child.stdout, this.child.stderr]) stream.pipe(destination, { end: false });
    return this;
  }

  /** The console's text so far, once the condition holds. The command runs on. */
  async until(condition: (progress: Progress) => boolean): Promise<string> {
    await waitFor("a point in the run", () => condition(this.progress()) || this.child.exitCode !== null);
    return this.text;
  }

  /** Pulls the plug once the condition holds. The stack stays locked until `pulumi cancel`. */
  killWhen(condition: (progress: Progress) => boolean): this {
    this.shouldKill = condition;
    // The condition may be about the lab, and come true while the run prints nothing.
    const timer = setInterval(() => this.killIfDue(), 50);
    this.child.on("close", () => clearInterval(timer));
    return this;
  }

  private killIfDue(): void {
    if (this.killed || this.child.exitCode !== null || !this.shouldKill?.(this.progress())) return;
    this.killed = true;
    // Each plugin has a process group of its own, but all are in the session that the CLI leads.
    const session = execFileSync("ps", ["-o", "pgid=", "--sid", String(this.pid)], { encoding: "utf8" });
    for (const group of new Set(session.match(/\d+/g))) {
      try {
        process.kill(-Number(group), "SIGKILL");
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
      }
    }
  }

  private progress(): Progress {
    const planOnly = this.args[0] === "preview" || this.args.includes("--preview-only");
    const steps = planOnly ? this.log.planned : this.log.applied;
    const changes = steps.filter(isChange);
    return { text: this.text, stdout: this.stdout, steps, changes, events: this.events };
  }

  /** A named pipe, because the CLI truncates a file between an update's preview and the update. */
  private openEventLog(): { path: string; close(): Promise<unknown> } {
    const path = join(scratchDirectory("events"), "pipe");
    execFileSync("mkfifo", [path]);
    const reader = new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
    // While this end is open, the reader sees no end of file.
    const writer = openSync(path, constants.O_WRONLY);
    const lines = createInterface(reader).on("line", (line) => {
      // A kill can cut the last line short.
      if (this.killed) return;
      const event = JSON.parse(line) as EngineEvent;
      this.events.push(event);
      this.log.record(event);
      this.killIfDue();
    });
    return {
      path,
      close: () => {
        closeSync(writer);
        return once(lines, "close");
      },
    };
  }
}
