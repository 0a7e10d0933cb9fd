// `proxy`, as programs on a node and in a pod are told of it.
import { unescape } from "node:querystring";
import { DHCP, networkOf, withoutPrefix } from "./addresses";
import type { Settings } from "./schema";

/** An address is empty if there is no proxy for that scheme. */
export interface Proxy {
  http: string;
  https: string;
  noProxy: string;
}

export function proxyOf(settings: Settings): Proxy | undefined {
  if (!settings.proxy) return undefined;
  const { http = "", https = http, username, password = "" } = settings.proxy;
  const login = username && `${encodeURIComponent(username)}:${encodeURIComponent(password)}@`;
  const withLogin = (url: string): string => (login ? url.replace("//", `//${login}`) : url);
  return { http: withLogin(http), https: withLogin(https), noProxy: directOf(settings).join() };
}

/** Older releases of curl know no ranges, so the addresses that it is used on are there too. */
function directOf({ proxy, network, kubernetes, controlPlane, workers }: Settings): string[] {
  const cards = [controlPlane, ...Object.values(workers)].flatMap((group) => group?.networks ?? []);
  const { podCidr, serviceCidr, apiAddress, apiHostname, serverConfig, join } = kubernetes;
  const all = [
    ...["localhost", "127.0.0.1", network?.subnet, podCidr, serviceCidr],
    ...cards.map(({ address }) => address !== DHCP && networkOf(address)),
    ...[".svc", `.${String(serverConfig["cluster-domain"] ?? "cluster.local")}`],
    ...[apiAddress && withoutPrefix(apiAddress), apiHostname, join && /\/\/(.+):/.exec(join.endpoint)?.[1]],
    ...(controlPlane?.address ?? []).filter((it) => it.includes(".")).map(withoutPrefix),
    ...proxy!.noProxy,
  ];
  return [...new Set(all.filter((entry): entry is string => Boolean(entry)))];
}

/** Programs disagree on the case of these names. */
export function proxyEnvironment({ http, https, noProxy }: Proxy): Record<string, string> {
  const given = Object.entries({ http_proxy: http, https_proxy: https, no_proxy: noProxy }).filter(([, it]) => it);
  return Object.fromEntries([...given, ...given.map(([name, value]) => [name.toUpperCase(), value] as const)]);
}

/** Each spelling of the password that a message might quote. */
export function proxySecrets(settings: Settings): string[] {
  const { http = "", https = "" } = proxyOf(settings) ?? {};
  const escaped = [http, https].flatMap((url) => /\/\/[^:]*:(.+)@/.exec(url)?.[1] ?? []);
  return [...new Set([...escaped, ...escaped.map(unescape)])];
}
