// containerd matches these names letter by letter, and says nothing of one that never matches.
import { bareMirrors } from "../mirrors";
import type { Problem } from "../problems";
import type { Settings } from "../schema";

const HOST = /^[a-z0-9][a-z0-9._-]*(:\d+)?$/;
const OTHER_NAMES_OF_THE_HUB = /^(registry-1\.docker\.io|index\.docker\.io|(registry\.)?hub\.docker\.com)$/;

export function* registryRules(settings: Settings): Iterable<Problem> {
  const { mirrors, configs } = settings.kubernetes.registries;
  const inUse = Object.keys(mirrors).filter((name) => !bareMirrors(settings).includes(name));
  for (const [section, names] of Object.entries({ mirrors: inUse, configs: Object.keys(configs) })) {
    const path = `kubernetes.registries.${section}`;
    for (const value of names) {
      const isMisnamed = section === "mirrors" ? !mirrors["docker.io"] : value.endsWith(".com");
      if (!HOST.test(value) && (value !== "*" || (section === "configs" && configs["*"]?.auth)))
        yield { path, value, fix: "name a registry by its host and port alone, in lower case" };
      else if (OTHER_NAMES_OF_THE_HUB.test(value) && isMisnamed)
        yield { path, value, fix: "Docker Hub is named docker.io here" };
    }
  }
  for (const [name, { endpoint = [] }] of Object.entries(mirrors)) {
    const fix = endpoint.map(endpointFault).find(Boolean);
    if (fix) yield { path: `kubernetes.registries.mirrors.${name}.endpoint`, fix };
  }
}

function endpointFault(endpoint: string): string | undefined {
  if (!URL.canParse(endpoint)) return "give addresses such as https://mirror.example.com:5000";
  const { username, pathname } = new URL(endpoint);
  if (username) return "containerd reads no login from an address; move it to kubernetes.registries.configs";
  const isApi = pathname === "/" || /\/v2(\/|$)/.test(pathname);
  return isApi
    ? undefined
    : "a path is taken for the whole root of the registry's API; write it with /v2, as in https://harbor.example.com/v2/cache";
}
