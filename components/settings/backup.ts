import { z } from "zod";
import { bucket } from "./bucket";
import { password } from "./credentials";
import { flag, integer, matching, normal, parseOrRefuse, secret, verbatim, webAddress } from "./fields";
import { seconds } from "./quantities";
import { schedule } from "./schedule";

export const RESTIC_VERSION = "0.18.1";

const claimPattern = matching(
  /^[a-z0-9*-]{1,63}\/[a-z0-9*.-]{1,253}$/,
  "give a namespace and a claim, as in shop/data-db-0; a * stands for any text, as in monitoring/*",
);

const claimRule = z.strictObject({
  before: verbatim.optional().describe("A command to run first, with `sh` in the container that mounts the claim."),
  stop: flag.prefault(false).describe("Stop the claim's pods for the last pass, and not only freeze them."),
  freeze: flag.prefault(true).describe("`false` lets its pods write on, so the files are of no one instant."),
  mayBeEmpty: flag.prefault(false).describe("Save it also when it had files and now has none."),
});

export type ClaimRule = z.output<typeof claimRule>;

const keep = z.strictObject({
  hours: integer(0, 9999).prefault(48).describe("Every backup of this many hours before the newest."),
  daily: integer(0, 9999).prefault(7).describe("The last backup of each of this many days."),
  weekly: integer(0, 9999).prefault(4).describe("The same for weeks."),
  monthly: integer(0, 9999).prefault(6).describe("The same for months."),
  yearly: integer(0, 9999).prefault(0).describe("The same for years."),
});

/** What reading and writing a repository take. */
export const repository = {
  s3: bucket.describe("Where the restic repository is."),
  password: password.describe("It encrypts the repository. Without it, nothing can be restored."),
  timeout: seconds.prefault("12h").describe("The longest that a backup or a restore may take."),
  image: matching(/^[\w][\w./:@-]*$/, "give an image, such as restic/restic:0.18.1")
    .prefault(`restic/restic:${RESTIC_VERSION}`)
    .describe("The image that reads and writes volumes. It needs restic and `sh`."),
  mirror: webAddress.optional().describe("Where servers download restic, laid out as its releases on GitHub."),
};

export const backup = z.strictObject({
  ...repository,
  schedule: schedule.prefault("0 3 * * *").describe("When a backup begins, in cron form, by the servers' clocks."),
  keep: keep.prefault({}).describe("Which backups stay. The newest always does."),
  ping: secret((text) => parseOrRefuse(webAddress, text))
    .optional()
    .describe("An address that is called after each whole backup, so that silence raises the alarm."),
  maxPause: seconds.prefault("25s").describe("The longest that pods are frozen for a claim's last pass."),
  claims: z
    .record(
      claimPattern as z.ZodType<string, string>,
      z.union([claimRule, normal(flag, (isSaved) => isSaved && claimRule.parse({}))], {
        error: "give false, or a map with before, stop, freeze or mayBeEmpty",
      }),
    )
    .prefault({})
    .describe("Exceptions, by `<namespace>/<claim>`, where `*` stands for any text. `false` leaves a claim out."),
});

export const BACKUP_ID = /^\d{8}-\d{6}$/;

export const MOMENT_FORMS = "give latest, a backup's id, or a time in UTC, such as 2027-01-31 or 2027-01-31T14:00";

/** In milliseconds since 1970. A day or a minute stands for its end, and a time with no zone is in UTC. */
export function momentOf(text: string): number | undefined {
  if (text.toLowerCase() === "latest") return Infinity;
  const spelled = BACKUP_ID.test(text)
    ? text.replace(/(....)(..)(..)-(..)(..)/, "$1-$2-$3T$4:$5:")
    : text.toUpperCase();
  const parts = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.\d+)? ?(?:Z|UTC|([+-]\d\d:\d\d))?)?$/.exec(spelled);
  const [, day, time = "23:59", second = ":59", zone = "Z"] = parts ?? [];
  return z.iso.date().safeParse(day).success ? Date.parse(`${day}T${time}${second}${zone}`) || undefined : undefined;
}

export type BackupSettings = z.output<typeof backup>;
export type RepositorySettings = Pick<BackupSettings, keyof typeof repository>;
