import type { RepositorySettings } from "../backup";
import { planMachines } from "../plan";
import type { Problem } from "../problems";
import { LATEST, withoutRepeat } from "../recovery";
import type { Settings } from "../schema";
import { isOlder } from "../versions";
import { kubeletFolders } from "./volumes";

export function* backupRules(settings: Settings): Generator<Problem, void, void> {
  const { controlPlane, kubernetes } = settings;
  for (const path of (["backup", "copyFrom"] as const).filter((it) => settings[it])) {
    if (!controlPlane) yield { path, reads: ["controlPlane"], fix: "the servers run it, so set it in their stack" };
    if (kubernetes.version && isOlder(kubernetes.version, "1.30.0"))
      yield { path, reads: ["kubernetes.version"], fix: "it needs Kubernetes 1.30 or later" };
    const folders = kubeletFolders(settings);
    const fix = `it takes one root-dir for all kubelets, and these have ${folders.join(" and ")}; give each the same`;
    if (folders.length > 1) yield { path, reads: ["kubernetes"], fix };
  }
}

export function* recoveryRules(settings: Settings): Generator<Problem, void, void> {
  const { backup, copyFrom, restoreFrom, controlPlane } = settings;
  if (restoreFrom && !backup)
    yield { path: "restoreFrom", reads: ["backup"], fix: "it reads the repository that `backup` names; set that too" };

  // The endpoint is left out, since one service may go by many names.
  const placeOf = ({ s3: { bucket, folder = settings.name } }: RepositorySettings): string =>
    `${bucket}/${folder}`.split("/").filter(Boolean).join("/");
  if (backup && copyFrom && placeOf(backup) === placeOf(copyFrom)) {
    const fix = "the copy would write among the backups of its source; give it another bucket or folder";
    yield { path: "backup.s3", reads: ["copyFrom"], fix };
  }

  if (controlPlane?.restore === LATEST && !controlPlane.backup.s3) {
    const fix = "it is looked up in controlPlane.backup.s3; set that, or name a snapshot";
    yield { path: "controlPlane.restore", value: LATEST, reads: ["controlPlane.backup"], fix };
  }
  if (!controlPlane?.survivor) return;
  const names = planMachines({ ...settings, workers: {} }).servers.map(({ name }) => name);
  if (!names.includes(withoutRepeat(controlPlane.survivor))) {
    const fix = `name one of the servers: ${names.join(", ")}`;
    yield { path: "controlPlane.survivor", value: controlPlane.survivor, reads: ["controlPlane"], fix };
  }
}
