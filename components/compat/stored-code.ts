// State formats up to 3 hold their providers' code, which Pulumi runs to delete a resource. That code looks for what
// this run has found under these names. A teardown that misses its own name in `declared` deletes every VM.

/** By cluster. The shape of each value must not change either. */
export function sharedWithStoredCode<Value>(name: "kubesteadRuns" | "kubesteadFiles"): Record<string, Value> {
  return ((globalThis as { [Name in typeof name]?: Record<string, Value> })[name] ??= {});
}
