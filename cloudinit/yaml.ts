// The one way to write YAML. It is read by Go (k3s, kubectl, Helm) and by Python (cloud-init, Ansible).
import { DEFAULT_SCHEMA, dump, type DumpOptions, Type } from "js-yaml";

/** Both drop underscores from a number. js-yaml itself quotes their booleans, and most dates and times. */
const NUMBER = /^[-+]?(0[xX][\da-fA-F]*|0[oO][0-7]+|0[bB][-+]?[01]*|(\.\d+|\d+(:[0-5]?\d)*(\.\d*)?)([eE][-+]?\d+)?)$/;
const DATE = /^\d{4}-\d\d?-\d\d?([Tt ]\s*\d\d?:\d\d?:\d\d?\S*(\s+\S+)?)?$/;

function isOtherType(text: string): boolean {
  return /^[-+.\d]/.test(text) && (NUMBER.test(text.replaceAll("_", "")) || DATE.test(text));
}

/** js-yaml quotes a text that any type of its schema would take. */
const schema = DEFAULT_SCHEMA.extend({ implicit: [new Type("!other", { kind: "scalar", resolve: isOtherType })] });

/** Released hashes hold some of its results, so it quotes nothing that needs no quotes. */
export function yaml(value: unknown, options: Pick<DumpOptions, "sortKeys"> = {}): string {
  return dump(value, { schema, lineWidth: -1, skipInvalid: true, noRefs: true, ...options });
}
