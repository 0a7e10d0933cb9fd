import type { Input } from "@pulumi/pulumi";
import { FAILSAFE_SCHEMA, load } from "js-yaml";
import { z } from "zod";

/** Stands in for a secret that is still a Pulumi output when the settings are first checked. */
export const KNOWN_LATER = "\0known later";
export const ONLY_SECRETS = "only secrets may be Pulumi outputs; give a plain value";

const LONGEST_LINE = 4096;

/** A little under what js-yaml reads. */
export const DEEPEST_NESTING = 90;

export type Field<Clean, Typed> = z.ZodType<Clean, Typed>;
export type Scalar = string | number;

export class Refusal extends Error {}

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

const scalar = z.union([z.string(), z.number()], { error: "give one value: text or a number" });

/** Drops what copying leaves around a value: blanks, invisible characters, and quotes that no shell took off. */
export function tidy(text: string): string {
  const visible = text.replace(/\p{Cf}/gu, "").trim();
  return /^(?:"([^"]*)"|'([^']*)'|[“‘]([^”’]*)[”’])$/.exec(visible)?.slice(1).join("").trim() ?? visible;
}

/** One trimmed line. A number counts too, since YAML reads `name: 2024` as one. */
export function line<Clean = string>(normalise = (text: string) => text as Clean): Field<Clean, Scalar> {
  return normal(scalar, (value) => {
    if (value === KNOWN_LATER) refuse(ONLY_SECRETS);
    const text = tidy(String(value));
    if (text === "") refuse("give a value, or leave the key out");
    if (text.length > LONGEST_LINE) refuse(`the limit is ${LONGEST_LINE} characters`);
    if (/\p{Cc}/u.test(text)) refuse("give one line, with no control characters");
    return normalise(text);
  });
}

export function matching(pattern: RegExp, fix: string): Field<string, Scalar> {
  return line((text) => (pattern.test(text) ? text : refuse(fix)));
}

export function oneOf<const Choice extends string>(...choices: Choice[]): Field<Choice, Choice> {
  const simple = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, "");
  const fix = `use ${choices.join(" or ")}`;
  return normal(
    z.string({ error: fix }).meta({ enum: choices }),
    (text) => choices.find((choice) => simple(choice) === simple(tidy(text))) ?? refuse(fix),
  ) as Field<Choice, Choice>;
}

/** Text that is passed on byte for byte. */
export const verbatim: Field<string, string> = normal(z.string({ error: "give text; put it in quotes" }), (text) => {
  if (text === KNOWN_LATER) refuse(ONLY_SECRETS);
  return text.includes("\0") ? refuse("text cannot hold a NUL byte") : text;
});

/** A value that a program may also pass as a Pulumi output; it is then checked once it is known. */
export function secret(normalise = (text: string) => text.trim()): Field<string, Input<string>> {
  return normal(scalar, (value) => {
    if (value === KNOWN_LATER) return value;
    if (typeof value === "number" && !Number.isSafeInteger(value)) refuse("put it in quotes; YAML read it as a number");
    if (tidy(String(value)) === "set-with-secret")
      refuse("that stands in for a secret; set it with `pulumi config set --secret --path`");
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

export const flag: Field<boolean, boolean | Scalar> = normal(
  z.union([z.boolean(), z.string(), z.number()], { error: "use true or false" }),
  (value) => truthy.safeParse(tidy(String(value))).data ?? refuse("use true or false"),
);

/** The items of `[a, b]`, which `pulumi config set` stores as text. */
export function itemsIn(text: string): string[] | undefined {
  if (!/^\[.*\]$/s.test(text.trim())) return undefined;
  try {
    return z.array(z.string()).parse(load(text, { schema: FAILSAFE_SCHEMA }));
  } catch {
    return undefined;
  }
}

/** A list, or its items in one string. Repeats are dropped unless `repeats` is set. */
export function list<Clean, Typed>(
  item: Field<Clean, Typed>,
  { separator = /[\s,;]+/, repeats = false } = {},
): Field<Clean[], Scalar | Typed[]> {
  const several = normal(scalar, (value) => {
    if (value === KNOWN_LATER) refuse(ONLY_SECRETS);
    const text = tidy(String(value));
    const parts = itemsIn(text) ?? text.split(separator).filter((part) => part.trim() !== "");
    return parts.map((part) => parseOrRefuse(item, part));
  });
  const entry = z.union([normal(item, (one) => [one]), several], { error: "give one value per item" });
  const entries = normal(z.array(entry), (lists) => lists.flatMap((items) => items));
  const items = z.union([several, entries], { error: "give a list" });
  return normal(items, (all) => (repeats ? all : [...new Set(all)])) as Field<Clean[], Scalar | Typed[]>;
}

export function parseOrRefuse<Clean>(field: z.ZodType<Clean>, value: unknown): Clean {
  const { data, error } = field.safeParse(value);
  return error ? refuse(error.issues.map((issue) => issue.message).join("; ")) : data;
}

export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

export const dnsLabel: Field<string, Scalar> = line((text) => {
  if (DNS_LABEL.test(text)) return text;
  // Anything longer or stranger may be a secret under the wrong key, and is not repeated.
  const suggestion = (/^[\p{L}\d _.-]{1,32}$/u.test(text) ? text : "")
    .toLowerCase()
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
  return refuse(`use at most 63 lower-case letters, digits and inner hyphens, such as ${suggestion || "home-lab"}`);
});

export const webAddress: Field<string, Scalar> = line((text) =>
  /^https?:\/\/[^\s/]+(\/|$)/i.test(text) && URL.canParse(text)
    ? new URL(text).href
    : refuse("give an address that starts with https:// or http://"),
);
