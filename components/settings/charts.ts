import type { Input } from "@pulumi/pulumi";
import { z } from "zod";
import { password } from "./credentials";
import { dnsLabel, type Field, flag, line, list, matching, normal, refuse, type Scalar, secret } from "./fields";

export type Tree = Record<string, unknown>;

const EXACT_VERSION = /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/;

/** The name of Helm's job, `helm-install-<name>`, becomes a label. */
const LONGEST_NAME = 50;

export const MAX_CHARTS = 100;

const values: Field<string | Tree, Input<string> | Tree> = z.union(
  [z.record(z.string(), z.unknown()), secret((text) => text)],
  { error: "give a map, or YAML text" },
);

export interface PinnedChart {
  address: string;
  version: string;
  values: string | Tree;
}

type PinnedChartArgs = { address?: Scalar; version?: Scalar; values?: Input<string> | Tree };

/** The chart of one of our own add-ons. */
export function pinnedChart(address: string, version: string): z.ZodPrefault<z.ZodType<PinnedChart, PinnedChartArgs>> {
  return z
    .strictObject({
      address: matching(/^oci:\/\/[\w.:/-]+$/, `give an OCI address such as ${address}`)
        .prefault(address)
        .describe("Where the Helm chart is pulled from."),
      version: matching(EXACT_VERSION, `give an exact version such as ${version}`)
        .prefault(version)
        .describe("Its version."),
      values: values.prefault({}).describe("Helm values, laid over kubestead's own: a map or YAML text."),
    })
    .prefault({})
    .describe("The Helm chart.");
}

export function isArchive(chart: string): boolean {
  return !chart.includes("://") && /\.(tgz|tar\.gz)$/.test(chart);
}

const address = line((text) => {
  if (/^\w+:\/\/[^/]*@/.test(text)) refuse("move the user and the password to login");
  return /^(https?|oci):\/\/[^\s/]+(\/\S*)?$/.test(text)
    ? text.replace(/\/+(index\.yaml)?$/, "")
    : refuse("give the address that `helm repo add` takes, such as https://charts.example.com");
});

const chartName = line((text) => {
  if (isArchive(text)) return text;
  if (/^oci:\/\/[^/]+\/.*[:@]/.test(text)) refuse("leave the tag out, and give it as version");
  if (/^(oci:\/\/[\w.:-]+\/[\w./-]+|(\w[\w.-]*\/)?\w[\w.-]*\/?)$/.test(text)) return text.replace(/\/$/, "");
  return refuse("give a chart's name with repo, an oci:// address, or the path of a .tgz from `helm package`");
});

const chart = z.strictObject({
  repo: address.optional().describe("The chart's repository."),
  chart: chartName.describe("Its name in `repo`, an `oci://` address, or the path of a `.tgz`."),
  version: matching(EXACT_VERSION, "give an exact version such as 1.2.3; a range would upgrade it unasked")
    .optional()
    .describe("Its exact version. Needed unless it is a file."),
  namespace: dnsLabel.optional().describe("Where it is installed. It is made if it is missing. Default: the name."),
  valuesFile: list(line(), { separator: /\n/ })
    .optional()
    .describe("Path of a values file, or a list, in which a later one wins."),
  values: values.prefault({}).describe("Helm values, laid over the file's: a map or YAML text. Any may be secret."),
  login: z
    .strictObject({
      username: line().describe("User name."),
      password: password.describe("Password or token."),
    })
    .optional()
    .describe("For a private repository or registry."),
  plainHTTP: flag.optional().describe("For an `oci://` registry that has no TLS."),
  after: list(dnsLabel).prefault([]).describe("Other charts that must be available first."),
  bootstrap: flag.prefault(false).describe("Install it before nodes must be Ready, as a pod network needs."),
});

const releaseName = normal(dnsLabel, (name) =>
  name.length > LONGEST_NAME ? refuse(`use at most ${LONGEST_NAME} characters`) : name,
);

export const charts = z.record(releaseName as z.ZodType<string, string>, chart);

export type ChartSettings = z.output<typeof chart>;

/** Each comes after those that it names. The charts in a circle, and those that wait for one, are left out. */
export function inInstallOrder(all: Record<string, ChartSettings>): string[] {
  const ordered: string[] = [];
  const isNext = (name: string): boolean =>
    !ordered.includes(name) && all[name]!.after.every((other) => ordered.includes(other) || !Object.hasOwn(all, other));
  const names = Object.keys(all).toSorted();
  for (let next = names.find(isNext); next; next = names.find(isNext)) ordered.push(next);
  return ordered;
}
