// What a plan consists of.
import type { Diagnosis } from "./diagnosis";
import type { Loss } from "./losses";
import type { Work } from "./work";

/** As the plan prints it. */
export type Action =
  | "create"
  | "start"
  | "update in place"
  | "drain and restart"
  | "drain and reboot"
  | "drain and shut down"
  | "migrate"
  | "detach"
  | "rebuild"
  | "replace"
  | "remove"
  | "reinstall"
  | "restart"
  | "rotate"
  | "restore"
  | "copy"
  | "delete";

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
  /** With a step that deletes a machine or its disks: the data that goes with it. */
  losses?: Loss[];
  /** Absent for a node that goes, and for a clone. */
  diagnosis?: Diagnosis;
  /** With `patch`: a reboot that it asks for has to wait. */
  isHeld?: boolean;
  /** With `migrate`, and with a `rebuild` on another host. */
  target?: string;
  /** With `labelTopology`: the topology labels to set. */
  labels?: Record<string, string>;
  /** With `label`: it also ends a cordon of ours. */
  uncordons?: boolean;
  /** With `freeVolumes`, the VolumeAttachments; with `unplug`, the disks. */
  volumes?: string[];
  /** With `patchObjects`. */
  patches?: ObjectPatch[];
  /** With `rotate`. */
  rotation?: Rotation;
}

export type Rotation =
  | { of: "serverToken"; generation: number; digest: string }
  | { of: "encryption" }
  | { of: "secretsKey" }
  /** `drained`: the autoscaler's nodes, which this pass shuts out before they are replaced. */
  | { of: "clientCa"; generation: number; digest: string; pass: number; drained: string[] }
  | { of: "proof" };

export function stepFor(diagnosis: Diagnosis, work: Work, action?: Action, reasons: string[] = []): Step {
  const { key, name, role, group } = diagnosis.node;
  return { work, key, name, role, group, atOnce: 1, action, reasons, diagnosis };
}

export interface RunPlan {
  steps: Step[];
  objects: ObjectChange[];
  /** What the run will not or cannot do. It does the rest, and then fails. */
  left: {
    name: string;
    why: string;
    /** The node lacks an edit that the template and the add-ons would take for granted, so those wait too. */
    holdsTheRest?: boolean;
  }[];
  /** Any of these stops the run before it acts. */
  refusals: string[];
  warnings: string[];
  /** Worth knowing, and no work. */
  notes: { about: string; name: string; why: string }[];
}

export type PlanPart = Partial<RunPlan>;

/** What happens to something in the cluster. */
export interface ObjectChange {
  action: Extract<Action, "update in place" | "reinstall" | "rotate" | "delete">;
  /** In words. */
  object: string;
  reasons: string[];
  losses?: Loss[];
  /** The rollout's own part of it. The add-ons do the rest. */
  patches?: ObjectPatch[];
}

/** A merge patch, for an object outside any namespace. */
export interface ObjectPatch {
  /** As `kind/name`. */
  target: string;
  patch: object;
}
