import type { Settings } from "./schema";

/** Those with no endpoint. */
export function bareMirrors({ kubernetes }: Settings): string[] {
  return Object.entries(kubernetes.registries.mirrors).flatMap(([name, { endpoint, rewrite }]) =>
    endpoint || rewrite ? [] : name,
  );
}

export function withoutMirrors(settings: Settings, names: string[]): Settings {
  const { kubernetes } = settings;
  const kept = Object.entries(kubernetes.registries.mirrors).filter(([name]) => !names.includes(name));
  const registries = { ...kubernetes.registries, mirrors: Object.fromEntries(kept) };
  return { ...settings, kubernetes: { ...kubernetes, registries } };
}
