import type { Problem } from "../../../settings/problems";
import { isOlder, parseVersion } from "../../../settings/versions";
import { ALL_ZONES, localBridgePath } from "../api/bridge";
import { callApi } from "../api/client";
import { contentNeeded, cpuModelPath, privilegesNeeded } from "../needs";
import { privilegesLacking, type Storage, type Survey } from "./survey";

type Needs = [path: string, privileges: string[]][];

const REMEDY = "grant the role in docs/security.md, to the token too if it has privilege separation";

export async function privilegeProblems(survey: Survey): Promise<Problem[]> {
  const { settings, access, version, bridgePaths, machines, toCreate } = survey;
  const needed = privilegesNeeded(settings, parseVersion(version).major);
  const unused: Needs = [];
  if (await addsContent(survey)) needed.push(["/storage", ["Datastore.Allocate"]]);

  // Without it, a node that could migrate off its host is shut down.
  if (settings.maintenance.hosts.length > 0) unused.push(["/vms", ["VM.Migrate"]]);

  // A token that sees a vnet and cannot read its zone holds SDN.Use on it.
  for (const [bridge, path] of Object.entries(bridgePaths)) {
    const isNeeded = toCreate.length > 0 || path === localBridgePath(bridge);
    if (path !== ALL_ZONES) (isNeeded ? needed : unused).push([path, ["SDN.Use"]]);
  }

  const guardsCpuModels = !isOlder(version, "9.1.13");
  for (const { settings: own, config } of guardsCpuModels ? machines : []) {
    const path = cpuModelPath(own.cpuType);
    if (path) (config?.cpu?.split(/[=,]/).includes(own.cpuType) ? unused : needed).push([path, ["Mapping.Use"]]);
  }

  const problems = [needed, unused].map(async (needs): Promise<Problem[]> => {
    const gaps = new Set(await privilegesLacking(access, needs));
    const fix = `it lacks ${[...gaps].join("; ")}; ${REMEDY}`;
    return gaps.size > 0 ? [{ path: "proxmox.apiToken", warning: needs === unused, fix }] : [];
  });
  return (await Promise.all(problems)).flat();
}

async function addsContent({ access, settings }: Survey): Promise<boolean> {
  const storages = await callApi<Storage[]>(access, "GET", "/storage");
  return storages.some(({ storage, content }) =>
    contentNeeded(settings)[storage]?.some((type) => !content.split(",").includes(type)),
  );
}
