import type { Settings } from "./schema";

/**
 * What a stack had when it left state format 1. That release accepted or ignored these values, so they stay harmless:
 * a check of them only warns, and no node restarts for them.
 */
export interface Inherited {
  /** False for a stack that began in a later format. Its other fields are then empty. */
  isFromFormat1: boolean;
  apiAddress: string;
  /** Mirrors with no endpoint. */
  bareMirrors: string[];
}

export const NOTHING_INHERITED: Inherited = { isFromFormat1: false, apiAddress: "", bareMirrors: [] };

/** What the stack inherits, should this run be the one that takes it over. */
export function inheritanceOf(settings: Settings): Inherited {
  return { isFromFormat1: true, apiAddress: settings.kubernetes.apiAddress ?? "", bareMirrors: bareMirrors(settings) };
}

/** The settings as format 1 read them, for the hashes that decide what restarts and what is replaced. */
export function withoutInherited(settings: Settings, inherited = NOTHING_INHERITED): Settings {
  return withoutMirrors(
    settings,
    bareMirrors(settings).filter((name) => inherited.bareMirrors.includes(name)),
  );
}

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
