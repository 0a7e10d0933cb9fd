import type { EngineEvent, OpType } from "@pulumi/pulumi/automation";

export interface Step {
  op: OpType;
  urn: string;
  type: string;
  name: string;
  /** The top-level properties that differ. */
  diffs: string[];
  /** Milliseconds since the epoch, taken as the event arrives: the engine's own stamps are whole seconds. */
  start: number;
  /** Missing while the step runs, and if it never finished. */
  end?: number;
  failed: boolean;
}

/** Turns the engine's events into steps. An `up` has two rounds: its preview plans, then it applies. */
export class StepLog {
  readonly planned: Step[] = [];
  readonly applied: Step[] = [];
  private readonly running = new Map<string, Step>();

  record({ resourcePreEvent, resOutputsEvent, resOpFailedEvent }: EngineEvent): void {
    if (resourcePreEvent) {
      const { op, urn, type, diffs } = resourcePreEvent.metadata;
      const name = urn.split("::").slice(3).join("::");
      const step = { op, urn, type, name, diffs: diffs ?? [], start: Date.now(), failed: false };
      (resourcePreEvent.planning ? this.planned : this.applied).push(step);
      this.running.set(urn, step);
    }
    const outcome = (resOutputsEvent ?? resOpFailedEvent)?.metadata;
    const step = outcome && this.running.get(outcome.urn);
    if (!step) return;
    this.running.delete(step.urn);
    step.end = Date.now();
    step.failed = resOpFailedEvent !== undefined;
    if (step.op !== "refresh") return;
    // Only the end of a refresh says what it found. Under --run-program it calls some untouched resources "update".
    step.diffs = outcome.diffs ?? Object.keys(outcome.detailedDiff ?? {});
    step.op = outcome.op === "update" && step.diffs.length === 0 ? "same" : outcome.op;
  }
}

/** Default providers are left out, as on the console: any edit of the config updates the one of dynamic resources. */
export function isChange({ op, type, name }: Step): boolean {
  const defaultProvider = type.startsWith("pulumi:providers:") && name.startsWith("default");
  return !defaultProvider && !["same", "read", "refresh"].includes(op);
}
