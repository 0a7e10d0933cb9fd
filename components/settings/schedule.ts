// Schedules in cron form.
import { Cron, CronPattern } from "croner";
import { type Field, line, refuse, type Scalar } from "./fields";
import { seconds } from "./quantities";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

export const schedule: Field<string, Scalar> = line((text) => {
  const fields = text.toLowerCase().replace(/\s+/g, " ");
  const numbers = fields.replace(
    /\b(sun|mon|tue|wed|thu|fri|sat|jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\b/g,
    "1",
  );
  if (/^(@(hourly|daily|weekly|monthly)|([\d*/,-]+ ){4}[\d*/,-]+)$/.test(numbers) && everComes(fields)) return fields;
  return refuse('give five cron fields that name a time, such as "0 3 * * *", or @daily');
});

function everComes(cron: string): boolean {
  try {
    return new Cron(cron).nextRun() !== null;
  } catch {
    return false;
  }
}

/** As systemd's `OnCalendar` takes it. Given both a day and a weekday, cron runs on either, so that takes two. */
export function calendarsOf(cron: string): string[] {
  const { minute, hour, day, month, dayOfWeek, starDOM, starDOW } = new CronPattern(cron);
  const chosen = (flags: number[], first = 0): string =>
    flags.every(Boolean) ? "*" : flags.flatMap((isSet, index) => (isSet ? index + first : [])).join();
  const on = (days: string): string => `*-${chosen(month, 1)}-${days} ${chosen(hour)}:${chosen(minute)}:00`;
  const weekdays = WEEKDAYS.filter((_, index) => dayOfWeek[index]).join();
  return [...(starDOW || !starDOM ? [on(chosen(day, 1))] : []), ...(starDOW ? [] : [`${weekdays} ${on("*")}`])];
}

/** An upper bound on the time between two runs of a cron schedule, in milliseconds: its coarsest field decides. */
export function longestPause(cron: string): number {
  const [word = "", every] = cron.split(" ");
  if (word === "@every") return (seconds.safeParse(every).data ?? 31 * 86_400) * 1000;
  const named: Record<string, number> = { "@hourly": HOUR, "@daily": DAY, "@weekly": 7 * DAY, "@monthly": 31 * DAY };
  if (named[word]) return named[word];
  const [, hour, day, month, weekday] = cron.split(" ").map((field) => (/^[*?]$/.test(field) ? "" : field));
  if (month) return 366 * DAY;
  if (day) return 62 * DAY;
  if (weekday) return 7 * DAY;
  return hour ? Math.min(24, Number(/^\*\/(\d+)$/.exec(hour)?.[1] ?? 24)) * HOUR : HOUR;
}
