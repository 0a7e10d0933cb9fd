import { z } from "zod";

export const text = z.string({ error: "property is missing and it is not optional" });

export function matching(pattern: RegExp, problem = "value does not match the regex pattern"): z.ZodString {
  return text.regex(pattern, problem);
}

export function oneOf(...values: string[]): z.ZodString {
  return text.refine((value) => values.includes(value), {
    error: ({ input }) => `value '${String(input)}' does not have a value in the enumeration '${values.join(", ")}'`,
  });
}

export function integerFrom(minimum: number, maximum = Number.MAX_SAFE_INTEGER): z.ZodType<number, string> {
  return matching(/^[+-]?\d+$/, "type check ('integer') failed")
    .transform(Number)
    .refine((value) => value >= minimum, `value must have a minimum value of ${minimum}`)
    .refine((value) => value <= maximum, `value must have a maximum value of ${maximum}`);
}

export const integer = integerFrom(0);
export const vmId = integerFrom(100, 999_999_999);

export const flag = matching(/^(1|on|yes|true|0|off|no|false)$/i, "type check ('boolean') failed").transform((value) =>
  /^(1|on|yes|true)$/i.test(value),
);

export function splitList(value: string): string[] {
  return value.split(/[,;\s]+/).filter(Boolean);
}

export const list = text.transform(splitList);

const label = "[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?";
export const dnsName = matching(
  new RegExp(`^(${label}\\.)*${label}$`),
  "invalid format - value does not look like a valid DNS name",
);
