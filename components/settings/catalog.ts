// The schema read as data, for messages and for the reference page.
import { z } from "zod";
import { schema } from "./schema";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

export interface Entry {
  /** A step is a key, `<name>` for a key of the user's choice, or `[]` for a list's item. */
  path: string[];
  description: string;
  required: boolean;
  secret: boolean;
  default: unknown;
}

export function jsonSchema(): JsonSchema {
  return z.toJSONSchema(schema, { io: "input", target: "draft-7" });
}

/** Every key, in the schema's order. */
export function* catalog(node = jsonSchema(), parent: string[] = []): Iterable<Entry> {
  for (const [key, field] of Object.entries(node.properties ?? {}) as [string, JsonSchema][]) {
    const path = [...parent, key];
    const required = node.required?.includes(key) ?? false;
    yield {
      path,
      description: field.description ?? "",
      required,
      secret: field.secret === true,
      default: field.default,
    };
    yield* catalog(field, path);
  }
  if (node.additionalProperties) yield* catalog(node.additionalProperties as JsonSchema, [...parent, "<name>"]);
  if (node.items) yield* catalog(node.items as JsonSchema, [...parent, "[]"]);
  for (const spelling of node.anyOf ?? []) yield* catalog(spelling, parent);
}

let entries: Entry[] | undefined;

export function descriptionOf(path: PropertyKey[]): string | undefined {
  const fits = (step: string, index: number): boolean => step === path[index] || step === "<name>" || step === "[]";
  entries ??= [...catalog()];
  return entries.find((entry) => entry.path.length === path.length && entry.path.every(fits))?.description;
}
