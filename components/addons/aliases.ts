// A few lines of YAML whose aliases name each other can stand for gigabytes.

/** In characters. Kubernetes stores no object of a tenth of this size. */
const LARGEST_GROWTH = 2 ** 25;
const SIZE_OF_A_VALUE = 16;

export const TOO_MANY_ALIASES = "its aliases (*name) make it far too large; write the repeated parts out, or drop them";

/** Whether `parsed`, which `text` gave, is too large to be written out in full. */
export function hasTooManyAliases(parsed: unknown, text: string): boolean {
  let room = LARGEST_GROWTH + text.length * SIZE_OF_A_VALUE;
  const pending = [parsed];
  while (pending.length > 0 && room > 0) {
    const value = pending.pop();
    if (typeof value === "string") room -= value.length;
    if (typeof value !== "object" || value === null) continue;
    for (const [key, inner] of Object.entries(value)) {
      room -= SIZE_OF_A_VALUE + (Array.isArray(value) ? 0 : key.length);
      pending.push(inner);
    }
  }
  return room <= 0;
}
