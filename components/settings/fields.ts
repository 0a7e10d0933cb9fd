import type { Input } from "@pulumi/pulumi";
import { z } from "zod";

/** Stands in for a secret that is still a Pulumi output when the settings are first checked. */
export const KNOWN_LATER = "\0known later";

export type Field<Clean, Typed> = z.ZodType<Clean, Typed>;
export type Scalar = string | number;

class Refusal extends Error {}

/** Rejects the value being normalised. `fix` continues the sentence "<path> is <value>: …". */
export function refuse(fix: string): never {
  throw new Refusal(fix);
}

/** A field that takes a value as people type it, and gives its one normal form. */
export function normal<Read, Typed, Clean>(
  input: Field<Read, Typed>,
  normalise: (value: Read) => Clean,
): Field<Clean, Typed> {
  return input.transform((value, context) => {
    try {
      return normalise(value);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      context.addIssue({ code: "custom", message: error.message });
      return z.NEVER;
    }
  });
}

const scalar = z.union([z.string(), z.number()], { error: "give one value" });

/** One trimmed line. A number counts too, since YAML reads `name: 2024` as one. */
export function line<Clean = string>(normalise = (text: string) => text as Clean): Field<Clean, Scalar> {
  return normal(scalar, (value) => {
    if (value === KNOWN_LATER) refuse("only secrets may be Pulumi outputs; give a plain value");
    const text = String(value).trim();
    if (text === "") refuse("give a value, or leave the key out");
    if (/\p{Cc}/u.test(text)) refuse("give one line, with no control characters");
    return normalise(text);
  });
}

export function matching(pattern: RegExp, fix: string): Field<string, Scalar> {
  return line((text) => (pattern.test(text) ? text : refuse(fix)));
}

export function oneOf<const Choice extends string>(...choices: Choice[]): Field<Choice, Choice> {
  return z.enum(choices, { error: `use ${choices.join(" or ")}` }) as unknown as Field<Choice, Choice>;
}

/** Text that is passed on byte for byte. */
export const verbatim: Field<string, string> = normal(z.string({ error: "give text; put it in quotes" }), (text) => {
  if (text === KNOWN_LATER) refuse("only secrets may be Pulumi outputs; give a plain value");
  return text.includes("\0") ? refuse("text cannot hold a NUL byte") : text;
});

/** A value that a program may also pass as a Pulumi output; it is then checked once it is known. */
export function secret(normalise = (text: string) => text.trim()): Field<string, Input<string>> {
  return normal(scalar, (value) => {
    if (value === KNOWN_LATER) return value;
    return String(value).trim() === "" ? refuse("give a value, or leave the key out") : normalise(String(value));
  }).meta({ secret: true }) as Field<string, Input<string>>;
}

export function integer(least: number, most: number): Field<number, Scalar> {
  return line((text) =>
    /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most
      ? Number(text)
      : refuse(`give a whole number from ${least} to ${most}`),
  );
}

const truthy = z.stringbool();

export const flag: Field<boolean, boolean | string> = normal(
  z.union([z.boolean(), z.string()], { error: "use true or false" }),
  (value) => truthy.safeParse(String(value).trim()).data ?? refuse("use true or false"),
);

/** A list, or its items in one string. Repeats are dropped unless `repeats` is set. */
export function list<Clean, Typed>(
  item: Field<Clean, Typed>,
  { separator = /[\s,;]+/, repeats = false } = {},
): Field<Clean[], Scalar | Typed[]> {
  const items = normal(z.union([scalar, z.array(item)], { error: "give a list" }), (value) =>
    Array.isArray(value)
      ? value
      : String(value)
          .split(separator)
          .filter((part) => part.trim() !== "")
          .map((part) => parseOrRefuse(item, part)),
  );
  return normal(items, (all) => (repeats ? all : [...new Set(all)]));
}

export function parseOrRefuse<Clean>(field: z.ZodType<Clean>, value: unknown): Clean {
  const { data, error } = field.safeParse(value);
  return error ? refuse(error.issues.map((issue) => issue.message).join("; ")) : data;
}

export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

export const dnsLabel: Field<string, Scalar> = line((text) => {
  if (DNS_LABEL.test(text)) return text;
  const suggestion = text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 40)
    .replace(/^-|-$/g, "");
  return refuse(`use at most 63 lower-case letters, digits and inner hyphens, such as ${suggestion || "home-lab"}`);
});

export const webAddress: Field<string, Scalar> = line((text) =>
  /^https?:\/\//i.test(text) && URL.canParse(text)
    ? new URL(text).href
    : refuse("give an address that starts with https:// or http://"),
);
