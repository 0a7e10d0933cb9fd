import type { Problem } from "../problems";
import type { Settings } from "../schema";
import { didYouMean } from "../suggestions";

const BUILT_IN_ROLES = ["cluster-admin", "admin", "edit", "view"];

export function* oidcRules(settings: Settings): Iterable<Problem> {
  const {
    kubernetes: { oidc, serverConfig },
    controlPlane,
  } = settings;
  if (!oidc) return;
  const path = "kubernetes.oidc";
  if (!controlPlane)
    yield { path, reads: ["controlPlane"], fix: "servers take it; move it to the stack with controlPlane" };
  const flags = [serverConfig["kube-apiserver-arg"] ?? []].flat().map(String);
  const clash = flags.map((flag) => /^-*(oidc-[\w-]+|authentication-config)/.exec(flag)?.[1]).find(Boolean);
  if (clash) yield { path, fix: `kubernetes.serverConfig sets ${clash} too; keep one of the two` };

  const mayBeMade = settings.flux !== undefined || settings.manifests.length + Object.keys(settings.charts).length > 0;
  const letters = (name: string): string => name.toLowerCase().replace(/[-_.]/g, "");
  for (const [group, grants] of Object.entries(oidc.roles)) {
    for (const { role: value } of grants.filter(({ role }) => !BUILT_IN_ROLES.includes(role) && !role.includes(":"))) {
      const respelled = BUILT_IN_ROLES.find((role) => letters(role) === letters(value));
      const meant = respelled ?? didYouMean(value, BUILT_IN_ROLES);
      const fix = `it grants nothing unless you make that ClusterRole, as under manifests; did you mean ${meant}?`;
      if (meant && value.length <= meant.length + 2)
        yield { path: `${path}.roles.${group}`, value, warning: mayBeMade && !respelled, fix };
    }
  }
}
