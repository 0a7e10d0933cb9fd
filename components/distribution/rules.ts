// What the rules of both distributions share.
import { allGroups } from "../settings/group-settings";
import type { Problem } from "../settings/problems";
import type { Settings } from "../settings/schema";

type Options = Settings["kubernetes"]["serverConfig"];

/** Every map of options, by its path. */
export function optionSections(settings: Settings): [string, Options][] {
  const { serverConfig, agentConfig } = settings.kubernetes;
  return [
    ["kubernetes.serverConfig", serverConfig],
    ["kubernetes.agentConfig", agentConfig],
    ...allGroups(settings).map(([path, group]): [string, Options] => [`${path}.agentConfig`, group.agentConfig ?? {}]),
  ];
}

export function hasBootstrapChart({ charts }: Settings): boolean {
  return Object.values(charts).some(({ bootstrap }) => bootstrap);
}

export function* kubeletRules(settings: Settings): Iterable<Problem> {
  for (const [section, options] of optionSections(settings)) {
    const flag = /\b(register-node=false|hostname-override)\b/.exec(String(options["kubelet-arg"]))?.[1];
    const fix = `with ${flag}, no Node of the machine's name may ever be Ready; take it out`;
    if (flag) yield { path: `${section}.kubelet-arg`, warning: true, fix };
  }
}

export function hasOwnEncryption(serverConfig: Options): boolean {
  return String(serverConfig["kube-apiserver-arg"]).includes("encryption-provider-config");
}
