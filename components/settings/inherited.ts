import type { Settings } from "./schema";

/**
 * What a stack had when it left an earlier state format. That release accepted or ignored these values, so they stay
 * harmless: a check of them only warns, and no node restarts for them.
 */
export interface Inherited {
  /** False for a stack that began in a later format. The next two are then empty. */
  isFromFormat1: boolean;
  apiAddress: string;
  /** Mirrors with no endpoint. */
  bareMirrors: string[];
  /** Such a stack keeps the defaults that it was born with. For any other, the next is empty. */
  isBeforeFormat4: boolean;
  /** The groups that could read a proxy's password. */
  viewers: string[];
}

export const NOTHING_INHERITED: Inherited = {
  isFromFormat1: false,
  apiAddress: "",
  bareMirrors: [],
  isBeforeFormat4: false,
  viewers: [],
};

/** What the stack inherits, should this run be the one that takes it over. */
export function inheritanceOf(settings: Settings): Inherited {
  return {
    isFromFormat1: true,
    apiAddress: settings.kubernetes.apiAddress ?? "",
    bareMirrors: bareMirrors(settings),
    isBeforeFormat4: true,
    viewers: settings.proxy ? clusterViewers(settings) : [],
  };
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

/** The groups that may read pods everywhere, and no Secret. */
export function clusterViewers({ kubernetes: { oidc } }: Settings): string[] {
  return Object.entries(oidc?.roles ?? {}).flatMap(([group, grants]) =>
    grants.some(({ role, namespaces }) => role === "view" && !namespaces) ? group : [],
  );
}
