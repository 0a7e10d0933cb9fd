// The kinds of step that a plan can have.

/** For a node that is unwell. */
export type Remedy =
  "restoreDisks" | "powerOn" | "renewExpired" | "startService" | "recover" | "repair" | "awaitAnswer" | "awaitReady";

/** rollout/lifecycle.ts has the order of these, and what each does. */
export type Work =
  | Remedy
  | "update"
  | "notice"
  | "installCharts"
  | "startKeepalived"
  | "renew"
  | "rotate"
  | "patchObjects"
  | "freeVolumes"
  | "unplug"
  | "removeDeadNode"
  | "join"
  | "label"
  | "labelTopology"
  | "patch"
  | "roll"
  | "rebuild"
  | "endRebuild"
  | "migrate"
  | "cordon"
  | "shutDown"
  | "retire";
