import { type ChartSettings, inInstallOrder, isArchive } from "../charts";
import { hasTraefik } from "../https";
import { OUR_RELEASES, sectionsWithReleases } from "../our-releases";
import type { Problem } from "../problems";
import type { Settings } from "../schema";

export function* chartRules(settings: Settings): Iterable<Problem> {
  const { charts } = settings;
  const ordered = inInstallOrder(charts);
  for (const [name, chart] of Object.entries(charts)) {
    const path = `charts.${name}`;
    const taken = holderOf(name, settings);
    if (taken) yield { path, fix: `${taken} has a release of that name; choose another` };
    yield* sourceRules(path, chart);
    for (const value of chart.after) {
      const about = { path: `${path}.after`, value, reads: [`charts.${value}`] };
      if (!Object.hasOwn(charts, value))
        yield { ...about, fix: `there is no such chart; these are ${Object.keys(charts).join(", ")}` };
      else if (!ordered.includes(value)) yield { ...about, fix: "these charts wait for each other in a circle" };
      else if (chart.bootstrap && !charts[value]!.bootstrap)
        yield { ...about, fix: "a bootstrap chart can come only after another; set bootstrap there too" };
    }
  }
}

function holderOf(name: string, settings: Settings): string | undefined {
  if (hasTraefik(settings.kubernetes) && /^traefik(-crd)?$/.test(name))
    return "k3s, unless kubernetes.serverConfig.disable lists traefik,";
  return sectionsWithReleases(settings).find((section) => OUR_RELEASES[section] === name);
}

function* sourceRules(path: string, { repo, chart, version, login, plainHTTP }: ChartSettings): Iterable<Problem> {
  const isWhole = isArchive(chart) || chart.startsWith("oci://");
  if (isWhole && repo) yield { path: `${path}.repo`, value: repo, fix: "chart says where it is already; remove this" };
  if (!isWhole && !repo) {
    const fix = "give the repository's address, or make chart an oci:// address or a .tgz from `helm package`";
    yield { path: `${path}.repo`, fix };
  }
  if (!isArchive(chart) && !version)
    yield { path: `${path}.version`, fix: "give an exact version, or every run might install another" };
  if (plainHTTP && !(repo ?? chart).startsWith("oci://"))
    yield { path: `${path}.plainHTTP`, fix: "it is for an oci:// registry; for a repository, write http:// in repo" };
  if (login && (plainHTTP || repo?.startsWith("http:")))
    yield {
      path: `${path}.${plainHTTP ? "plainHTTP" : "repo"}`,
      value: repo,
      warning: true,
      fix: "anyone on the way can read the login; use https://",
    };
}
