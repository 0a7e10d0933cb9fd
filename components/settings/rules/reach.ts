// Whether nodes and pods can reach what the settings name.
import { isIPv4 } from "node:net";
import { contains } from "../addresses";
import type { Problem } from "../problems";
import type { Settings } from "../schema";

export function* reachRules(settings: Settings): Iterable<Problem> {
  yield* proxyRules(settings);
  if (!settings.controlPlane) return;
  const { podCidr, serviceCidr } = settings.kubernetes;
  const ranges = Object.entries({ "kubernetes.podCidr": podCidr, "kubernetes.serviceCidr": serviceCidr });
  for (const [path, addresses] of Object.entries(addressesOf(settings))) {
    for (const host of [addresses ?? []].flat().map(hostIn).filter(isIPv4)) {
      const [setting, range] = ranges.find(([, it]) => contains(it, host)) ?? [];
      const fix = `${host} lies in ${setting}, ${range}, so the cluster takes it for its own and cannot reach it; choose a range apart from it`;
      if (setting) yield { path, warning: true, fix };
    }
  }
}

function addressesOf(settings: Settings): Record<string, string | string[] | undefined> {
  const { network, kubernetes, controlPlane, proxmox, proxy, autoscaler, volumes, flux, charts, bastion } = settings;
  const ofCharts = Object.entries(charts).map(([name, { repo, chart }]) => [`charts.${name}`, repo ?? chart] as const);
  return {
    "network.dns": network?.dns,
    "kubernetes.mirror": kubernetes.mirror,
    "kubernetes.imageRepository": kubernetes.imageRepository,
    "kubernetes.registries": Object.values(kubernetes.registries.mirrors).flatMap(({ endpoint = [] }) => endpoint),
    "kubernetes.oidc.issuer": kubernetes.oidc?.issuer,
    "controlPlane.backup.s3.endpoint": controlPlane?.backup.s3?.endpoint,
    "proxmox.endpoint": (autoscaler && !autoscaler.endpoint) || (volumes && !volumes.endpoint) ? proxmox?.endpoint : [],
    "autoscaler.endpoint": autoscaler?.endpoint,
    "volumes.endpoint": volumes?.endpoint,
    "flux.url": flux?.url,
    "proxy.http": proxy?.http,
    "proxy.https": proxy?.https,
    "bastion.host": bastion?.host,
    ...Object.fromEntries(ofCharts),
  };
}

function hostIn(address: string): string {
  return /^(?:\w+:\/\/)?(?:[^/]*@)?([^:/]*)/.exec(address)![1]!;
}

function* proxyRules({ proxy }: Settings): Iterable<Problem> {
  if (!proxy) return;
  const { http, https, username, password } = proxy;
  if (!http && !https)
    yield { path: "proxy.http", reads: ["proxy"], fix: "give the proxy's address, or leave proxy out" };
  if (username && `${http}${https}`.includes("@"))
    yield { path: "proxy.username", fix: "the address has a login already; keep one" };
  if (password && !username) yield { path: "proxy.username", fix: "give the login that proxy.password belongs to" };
}
