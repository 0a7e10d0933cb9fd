// For the code of dynamic providers.
import type { dynamic } from "@pulumi/pulumi";

/** Each is listed in providers/index.ts. */
export interface Provider<Plain, Outputs = Plain> extends dynamic.ResourceProvider<Plain, Outputs> {
  /** The end of its resources' type. State finds the provider by it, so it never changes. */
  kind: string;
}

/** What a provider is given, in a preview, for a value that only the `up` will tell. */
const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

export function isUnknown(value: unknown): boolean {
  return value === UNKNOWN;
}

export function hasUnknowns(value: unknown): boolean {
  return JSON.stringify(value ?? null).includes(UNKNOWN);
}

/** As `check` returns them. */
export function failures(reasons: string[]): { property: string; reason: string }[] {
  return reasons.map((reason) => ({ property: "", reason }));
}

/** Pulumi would print an error from `diff` or `delete` a second time, with its stack. */
export function withoutStack(message: string): Error {
  return Object.assign(new Error(message), { stack: "see the error below", toString: () => "kubestead" });
}

/** Pulumi's wire format has no `undefined`. */
export function plain<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value)) as Value;
}
