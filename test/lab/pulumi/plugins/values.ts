// Property values as the engine sends them: JSON, with markers for secrets and for values not yet known.

export type Properties = Record<string, unknown>;

export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

const SIGNATURE_KEY = "4dabf18193072939515e22adb298388d";
const SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270";

function isSecret(value: unknown): value is { value: unknown } {
  return (value as Properties | null | undefined)?.[SIGNATURE_KEY] === SECRET_SIGNATURE;
}

export function secret(value: unknown): unknown {
  return isSecret(value) ? value : { [SIGNATURE_KEY]: SECRET_SIGNATURE, value };
}

/** The same properties without their secret markers. */
export function reveal<Plain = Properties>(properties: Properties): Plain {
  return JSON.parse(JSON.stringify(properties), (_, value: unknown) =>
    isSecret(value) ? value.value : value,
  ) as Plain;
}

export function unknowns(...names: string[]): Properties {
  return Object.fromEntries(names.map((name) => [name, UNKNOWN]));
}
