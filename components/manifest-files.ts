import { readFileSync } from "node:fs";
import { readManifests } from "./addons/manifests";
import type { Problem } from "./settings/problems";
import type { Settings } from "./settings/schema";

/** The user's manifests, with the files among them read from this machine. */
export function userManifests({ manifests }: Settings): ReturnType<typeof readManifests> {
  return readManifests(manifests, (path) => {
    try {
      return readFileSync(path, "utf8");
    } catch {
      return undefined;
    }
  });
}

export function manifestRules(settings: Settings): Problem[] {
  return userManifests(settings).problems;
}
