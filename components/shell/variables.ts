import { quote } from "shlex";

export type Variables = Record<Uppercase<string>, string | number | string[]>;

/** As lines of bash, in which every value stays text. */
export function assignments(variables: Variables): string {
  return Object.entries(variables)
    .map(([name, value]) =>
      Array.isArray(value) ? `${name}=(${value.map(quote).join(" ")})\n` : `${name}=${quote(String(value))}\n`,
    )
    .join("");
}
