import { fail, messageOf } from "./api/errors";
import type { Faults } from "./faults";

export type Work = (warn: (message: string) => void, log: (line: string) => void) => void | Promise<void>;

interface TaskSubject {
  node: string;
  user: string;
  type: string;
  id: string;
}

export interface Task extends TaskSubject {
  upid: string;
  pid: number;
  startedAt: number;
  log: string[];
  /** Absent while the task runs. */
  exitStatus?: string;
  done: Promise<void>;
}

function hex(value: number): string {
  return Math.floor(value).toString(16).toUpperCase().padStart(8, "0");
}

export class Tasks {
  readonly all: Task[] = [];

  constructor(private readonly faults: Faults) {}

  /** Runs `work` in the background, then `undo` if it failed. Returns the task's UPID. */
  start(subject: TaskSubject, work: Work, undo?: () => void): string {
    const { node, type, id, user } = subject;
    const [pid, startedAt] = [1000 + this.all.length, Date.now()];
    const upid = `UPID:${node}:${hex(pid)}:${hex(process.uptime() * 100)}:${hex(startedAt / 1000)}:${type}:${id}:${user}:`;
    const run = async (): Promise<void> => {
      try {
        const failure = this.faults.takeFailure(type, id);
        if (failure) fail(failure);
        const log = (line: string): void => void task.log.push(line);
        await work((message) => log(`WARN: ${message}`), log);
        const warnings = task.log.filter((line) => line.startsWith("WARN: ")).length;
        task.exitStatus = warnings > 0 ? `WARNINGS: ${warnings}` : "OK";
        task.log.push(`TASK ${task.exitStatus}`);
      } catch (error) {
        task.exitStatus = messageOf(error);
        task.log.push(`TASK ERROR: ${task.exitStatus}`);
        undo?.();
      }
    };
    const task: Task = { ...subject, upid, pid, startedAt, log: [], done: Promise.resolve().then(run) };
    this.all.push(task);
    return upid;
  }

  get(upid: string): Task {
    return this.all.find((task) => task.upid === upid) ?? fail("no such task");
  }

  /** Waits for a task, and throws its error if it failed. */
  async finish(upid: string): Promise<void> {
    const task = this.get(upid);
    await task.done;
    if (!/^(OK|WARNINGS: \d+)$/.test(task.exitStatus ?? "")) fail(`${task.type} ${task.id}: ${task.exitStatus}`);
  }
}
