import { inspect } from "node:util";
import { RunError } from "@pulumi/pulumi";

/** Stops the run with its message alone, and no stack trace. */
export class PlainError extends RunError {
  // Pulumi hangs a promise on an error that is thrown in an `apply`, and later inspects the error.
  // That promise leads to the whole resource graph, which takes gigabytes to print.
  [inspect.custom](): string {
    return this.message;
  }
}
