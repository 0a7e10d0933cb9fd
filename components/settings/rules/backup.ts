import type { Problem } from "../problems";
import type { Settings } from "../schema";
import { isOlder } from "../versions";
import { kubeletFolders } from "./volumes";

export function* backupRules(settings: Settings): Generator<Problem, void, void> {
  const { backup, controlPlane, kubernetes } = settings;
  if (!backup) return;
  if (!controlPlane)
    return yield { path: "backup", reads: ["controlPlane"], fix: "the servers run it, so set it in their stack" };
  if (kubernetes.version && isOlder(kubernetes.version, "1.30.0"))
    yield { path: "backup", reads: ["kubernetes.version"], fix: "it needs Kubernetes 1.30 or later" };
  const folders = kubeletFolders(settings);
  if (folders.length > 1) {
    const fix = `it takes one root-dir for all kubelets, and these have ${folders.join(" and ")}; give each the same`;
    yield { path: "backup", reads: ["kubernetes"], fix };
  }
}
