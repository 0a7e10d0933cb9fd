/** A value of a deployed cluster, and how the next `up` may change it. */
export interface ChangeRule {
  /** A value is compared only with an earlier one of the same key. */
  key: string;
  path: string;
  value: string | number;
  /**
   * permanent: not at all. fixed: not once a machine has been set up with it.
   * atLeast: not below what the machine was made with. grows: only upwards. counts: by one, upwards.
   * upgrades: upwards, by one minor version at most.
   * newMachines: freely, with a note that only new machines will notice. firstBoot: the same, with no note.
   * recovers: only with the allowance `savedServerToken`.
   * encrypts: only with the allowance `ownEncryption`.
   */
  rule:
    | "permanent"
    | "fixed"
    | "atLeast"
    | "grows"
    | "counts"
    | "upgrades"
    | "newMachines"
    | "firstBoot"
    | "recovers"
    | "encrypts"
    | "free";
  fix: string;
}

export const FOR_NEW_MACHINES = "only machines made from now on get the new value";

export function ruled(path: string, value: string | number, rule: ChangeRule["rule"], fix: string): ChangeRule {
  return { key: path, path, value, rule, fix };
}

export function fixed(
  path: string,
  value: string,
  fix = "it cannot change on a live cluster; put it back",
): ChangeRule {
  return ruled(path, value, "fixed", fix);
}
