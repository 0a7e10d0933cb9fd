import { closest } from "fastest-levenshtein";

/** A wrong flag or name, or a stack that cannot be read. The command ends with 2. */
export class UsageError extends Error {}

export function unknownName(kind: string, name: string, known: string[]): UsageError {
  const hint = known.length > 0 ? `did you mean ${closest(name, known)}?` : "there is none at all";
  return new UsageError(`there is no ${kind} ${name}; ${hint}`);
}
