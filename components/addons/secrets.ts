// What is blanked in an add-on's messages.
import type { KubeObject, Release } from "./addon";
import { valuesInFiles } from "./release";

const SHORTEST_SECRET = 4;

/** A shorter value, such as `true` or `nginx`, would blank half of any message. Pulumi blanks its own secrets too. */
const SHORTEST_UNDER_ANY_KEY = 8;
const SECRET_KEY = /pass|secret|token|key|credential|pin/i;

/** The API server's refusal may quote a Secret's values, line by line. */
export function secretsIn({ kind, data, stringData }: KubeObject): string[] {
  if (kind !== "Secret") return [];
  return [data, stringData]
    .flatMap((entries) => Object.values(entries ?? {}).flatMap((value) => String(value).split("\n")))
    .filter((line) => line.trim().length >= SHORTEST_SECRET);
}

/** Helm may quote any value, and a stack's config does not tell which of them are secret. */
export function secretsInValues(release: Release): string[] {
  const texts = textsIn(valuesInFiles(release), "").filter(
    (text) => text !== release.name && text !== release.namespace,
  );
  const spellings = texts.flatMap((text) => [
    text,
    JSON.stringify(text).slice(1, -1),
    Buffer.from(text).toString("base64"),
  ]);
  return [...new Set(spellings)].sort((one, other) => other.length - one.length);
}

function textsIn(value: unknown, key: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => textsIn(item, key));
  if (typeof value === "object") return Object.entries(value ?? {}).flatMap(([inner, item]) => textsIn(item, inner));
  const shortest = SECRET_KEY.test(key) ? SHORTEST_SECRET : SHORTEST_UNDER_ANY_KEY;
  const lines = typeof value === "string" || typeof value === "number" ? String(value).split("\n") : [];
  return lines.filter((line) => line.trim().length >= shortest);
}
