// What a plan consists of.
import type { Diagnosis } from "./diagnosis";

/** As the plan prints it. */
export type Action =
  | "create"
  | "start"
  | "update in place"
  | "drain and restart"
  | "drain and reboot"
  | "drain and shut down"
  | "migrate"
  | "rebuild"
  | "remove"
  | "delete";

/** For a node that is unwell. */
export type Remedy = "powerOn" | "startService" | "recover" | "repair" | "awaitAnswer" | "awaitReady";

/** node/lifecycle.ts has the order of these, and what each does. */
export type Work =
  | Remedy
  | "update"
  | "notice"
  | "installCharts"
  | "strikeOff"
  | "join"
  | "label"
  | "locate"
  | "patch"
  | "roll"
  | "rebuild"
  | "migrate"
  | "cordon"
  | "shutDown"
  | "retire";

export interface Step {
  work: Work;
  key: string;
  name: string;
  role: "server" | "worker";
  group: string;
  /** How many of its group may be out of service together. */
  atOnce: number;
  /** Absent when it is only a part of another step, and so has no line. */
  action?: Action;
  reasons: string[];
  /** Absent for a node that goes, and for a clone. */
  diagnosis?: Diagnosis;
  /** With `patch`: a reboot that it asks for has to wait. */
  isHeld?: boolean;
  /** With `migrate`. */
  target?: string;
  /** With `locate`: the topology labels to set. */
  labels?: Record<string, string>;
}

export function stepFor(diagnosis: Diagnosis, work: Work, action?: Action, reasons: string[] = []): Step {
  const { key, name, role, group } = diagnosis.node;
  return { work, key, name, role, group, atOnce: 1, action, reasons, diagnosis };
}

export interface RunPlan {
  steps: Step[];
  deletions: Deletion[];
  /** What the run will not or cannot do. It does the rest, and then fails. */
  left: { name: string; why: string }[];
  /** Any of these stops the run before it acts. */
  refusals: string[];
  warnings: string[];
  /** Worth knowing, and no work. */
  notes: { about: string; name: string; why: string }[];
}

export type PlanPart = Partial<RunPlan>;

export interface Deletion {
  object: string;
  /** What goes with it. */
  reasons: string[];
}
