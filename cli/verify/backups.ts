import { ageInWords } from "../../components/backup/catalog";
import { listed } from "../../components/plan/words";
import { coverageOf, lastBackupInWords, withoutBackup } from "../coverage";
import type { Deployed } from "./deployed";
import { fail, NEEDS_A_RUN, ok, skip, type Verdict, warn } from "./verdict";

/** As backup/turn.sh notes it. Times are in seconds since 1970. */
interface Noted {
  data?: { state?: string; drilled?: string };
}

export async function backups({ backup, observe, kube }: Deployed): Promise<Verdict> {
  if (!observe) return NEEDS_A_RUN;
  const coverage = await coverageOf(backup, (await observe()).situation.seen.cluster);
  const { isOn, failure, lastWhole, overdue, claims } = coverage;
  if (!isOn) return claims.length > 0 ? warn(withoutBackup(coverage)) : skip("there is no volume");
  if (failure) return fail(failure);

  const { state = "", drilled } =
    (await kube.get<Noted>("/api/v1/namespaces/kubestead-backup/configmaps/status"))?.data ?? {};
  const ages = claims.toSorted((one, other) => Number(other.overdue) - Number(one.overdue));
  const detail = [
    ...(state.startsWith("failed") ? [`the last run ${state}`] : []),
    lastWhole ? `the last whole one is ${ageInWords(lastWhole.time)} old` : "there is no whole one",
    ...(ages.length > 0 ? [listed(ages.map((it) => `${it.claim} (${lastBackupInWords(it)})`))] : []),
    drilled ? `the last drill was ${ageInWords(new Date(Number(drilled) * 1000).toISOString())} ago` : "no drill yet",
  ].join("; ");
  return state.startsWith("failed") || overdue || claims.some((it) => it.overdue) ? fail(detail) : ok(detail);
}
