import { z } from "zod";
import {
  type Field,
  KNOWN_LATER,
  line,
  list,
  normal,
  ONLY_SECRETS,
  parseOrRefuse,
  refuse,
  type Scalar,
} from "./fields";
import { showValue } from "./problems";

const NAME = "[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?";
const KEY = new RegExp(`^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?${NAME}$`);
const VALUE = new RegExp(`^(${NAME})?$`);
const EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

function checkedPair(key: string, value: string): [string, string] {
  if (!KEY.test(key))
    refuse(`${showValue(key) ?? "that"} is not a valid key; use a name such as tier or example.com/tier`);
  if (!VALUE.test(value)) refuse(`the value of ${key} may hold 63 letters, digits and inner - _ . only`);
  return [key, value];
}

function splitPair(text: string): [string, string] {
  const [key = "", ...value] = text.split("=");
  return checkedPair(key.trim(), value.join("=").trim());
}

type LabelValue = Scalar | boolean | null;

const labelValue = z.union([z.string(), z.number(), z.boolean(), z.null()], {
  error: 'give one value; `pulumi config set --path` takes a key with dots as labels["example.com/tier"]',
});

function labelText(key: string, value: LabelValue): string {
  if (typeof value === "number" && !Number.isInteger(value)) {
    refuse(`put the value of ${key} in quotes; YAML reads 1.10 as 1.1`);
  }
  return value === KNOWN_LATER ? refuse(ONLY_SECRETS) : String(value ?? "").trim();
}

/** A map, or `key=value` items. */
export const labels: Field<Record<string, string>, Record<string, LabelValue> | Scalar | Scalar[]> = normal(
  z.union([z.record(z.string(), labelValue), list(line(splitPair))], {
    error: "give a map of labels",
  }),
  (value) => {
    const pairs = Array.isArray(value)
      ? value
      : Object.entries(value).map(([key, entry]) => checkedPair(key, labelText(key, entry)));
    const map = Object.fromEntries(pairs.toSorted(([one], [other]) => (one < other ? -1 : 1)));
    const repeated = pairs.find(([key, entry]) => map[key] !== entry);
    return repeated ? refuse(`${repeated[0]} has two values; keep one`) : map;
  },
);

const taintText = line((text) => {
  const [, pair = "", spelledEffect = ""] = /^(.*):\s*(\w+)$/.exec(text) ?? [];
  const effect = EFFECTS.find((known) => known.toLowerCase() === spelledEffect.toLowerCase());
  if (!effect) refuse(`write key=value:Effect, where the effect is ${EFFECTS.join(", ")}`);
  const [key, value] = splitPair(pair);
  return `${key}${value && `=${value}`}:${effect}`;
});

const taintParts = normal(
  z.strictObject({
    key: z.string().describe("As a map: the key."),
    value: z.union([z.string(), z.number(), z.boolean()]).optional().describe("Its value."),
    effect: z.string().describe("`NoSchedule`, `PreferNoSchedule` or `NoExecute`."),
  }),
  ({ key, value, effect }) => parseOrRefuse(taintText, `${key}=${labelText(key, value ?? "")}:${effect}`),
);

/** `key=value:Effect` items, or the objects of a Node's spec. */
export const taints = normal(list(z.union([taintText, taintParts], { error: "write key=value:Effect" })), (all) => {
  const slots = new Set(all.map((taint) => taint.replace(/=.*:/, ":")));
  return slots.size < all.length ? refuse("a key takes one value per effect; keep one") : all.toSorted();
});

const SELF_SET =
  /^(kubernetes\.io\/(hostname|os|arch)|topology\.kubernetes\.io\/(region|zone))$|(^|\.)(node|kubelet)\.kubernetes\.io\//;

/** Under kubernetes.io and k8s.io, the API server lets a kubelet set only a few labels on its own Node. */
export function kubeletMaySet(label: string): boolean {
  return !/(^|\.)(kubernetes|k8s)\.io\//.test(label) || SELF_SET.test(label);
}

export function tolerationOf(taint: string): object {
  return { key: taint.split(/[=:]/)[0], operator: "Exists", effect: taint.split(":").at(-1) };
}
