// The defaults that a stack was born with, and what its release let pass.
import type { Birth } from "../distribution/contract";
import type { Allowances } from "../settings/allowances";
import { bareMirrors } from "../settings/mirrors";
import { clusterViewers } from "../settings/rules/leaks";
import type { Settings } from "../settings/schema";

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
  /** Such a stack keeps the defaults that it was born with. For any other, the next two are empty. */
  isBeforeFormat4: boolean;
  /** The groups that could read a proxy's password. */
  viewers: string[];
  restore: string;
}

export const NOTHING_INHERITED: Inherited = {
  isFromFormat1: false,
  apiAddress: "",
  bareMirrors: [],
  isBeforeFormat4: false,
  viewers: [],
  restore: "",
};

/** What the stack inherits, should this run be the one that takes it over. */
export function inheritanceOf(settings: Settings): Inherited {
  return {
    isFromFormat1: true,
    apiAddress: settings.kubernetes.apiAddress ?? "",
    bareMirrors: bareMirrors(settings),
    isBeforeFormat4: true,
    viewers: settings.proxy ? clusterViewers(settings) : [],
    restore: settings.controlPlane?.restore ?? "",
  };
}

export function allowancesOf(inherited: Inherited): Allowances {
  const { isFromFormat1, isBeforeFormat4, apiAddress, viewers, restore } = inherited;
  return {
    apiAddress,
    viewers,
    unreachableDns: isFromFormat1,
    narrowAutoscalerToken: isFromFormat1,
    savedServerToken: isFromFormat1,
    serverTokenInJoin: isBeforeFormat4,
    editsOwnedFiles: isBeforeFormat4,
    ownEncryption: isBeforeFormat4,
    doneRestore: restore,
  };
}

export function birthOf(clusterId: string, { isBeforeFormat4 }: Inherited): Birth {
  return { clusterId, encryptsSecrets: !isBeforeFormat4, hasOwnFolder: !isBeforeFormat4 };
}
