import { z } from "zod";
import { BACKUP_ID, MOMENT_FORMS, momentOf, repository } from "./backup";
import { line, refuse } from "./fields";

export const LATEST = "latest";

/** A recovery happens once for each value of its setting. `#2` after the value asks for the same one again. */
export function withoutRepeat(value: string): string {
  return value.replace(/#\d+$/, "");
}

/** The backup that was the newest when the user chose an empty cluster. Undefined for any other value. */
export function declinedBackup(restoreFrom = ""): string | undefined {
  return /^none(?:@|$)(.*)/.exec(restoreFrom)?.[1];
}

export const restoreFrom = line((text) => {
  const value = text.toLowerCase();
  const isValid = value === LATEST || declinedBackup(value) !== undefined || BACKUP_ID.test(withoutRepeat(value));
  return isValid ? value : refuse("give latest, or an id from `kubestead backup list`, such as 20270131-030000");
});

export const copyFrom = z.strictObject({
  ...repository,
  s3: repository.s3.describe("Where the other cluster's backups are. Its `folder` is that cluster's name, by default."),
  at: line((text) => (momentOf(text) === undefined ? refuse(MOMENT_FORMS) : text))
    .prefault(LATEST)
    .describe("Which backup: `latest`, an id, or the last before a time in UTC."),
});

/** By path: the settings that bring a cluster's etcd back. */
export type Requests = Partial<Record<"restoreFrom" | "controlPlane.restore" | "controlPlane.survivor", string>>;

export function requestsIn(settings: {
  restoreFrom?: string;
  controlPlane?: { restore?: string; survivor?: string };
}): Requests {
  const { restoreFrom, controlPlane: { restore, survivor } = {} } = settings;
  return {
    ...(restoreFrom && declinedBackup(restoreFrom) === undefined && { restoreFrom }),
    ...(restore && { "controlPlane.restore": restore }),
    ...(survivor && { "controlPlane.survivor": survivor }),
  };
}
