import { allMachines, planMachines } from "../../../settings/plan";
import type { Problem } from "../../../settings/problems";
import type { Settings } from "../../../settings/schema";
import { type ApiError, callApi, listVms } from "../api";
import { takenIds } from "../marks";
import { privilegesNeeded } from "../needs";
import { findLayout } from "../providers/source-template";
import { hostProblems } from "./hosts";
import type { Survey } from "./survey";

/** Asks Proxmox whether it can run these settings, and gives every reason why not. It changes nothing there. */
export async function preflight(settings: Settings, clusterId: string): Promise<Problem[]> {
  const proxmox = settings.proxmox!;
  const access = { endpoint: proxmox.endpoint, apiToken: proxmox.apiToken!, insecure: proxmox.insecure };
  let version: string;
  try {
    ({ version } = await callApi<{ version: string }>(access, "GET", "/version"));
  } catch (error) {
    const { status, message } = error as ApiError;
    return [{ path: status === 401 ? "proxmox.apiToken" : "proxmox.endpoint", fix: message }];
  }

  const machines = allMachines(planMachines(settings));
  const existing = await listVms(access);
  const unborn = machines.filter(({ vmId }) => !existing.some(({ vmid }) => vmid === vmId));
  const survey: Survey = { settings, proxmox, access, clusterId, version, machines, unborn };
  const checks = [versionProblems, privilegeProblems, idProblems, templateProblems, mappingProblems, hostProblems];
  const found = await Promise.all(checks.map((check) => Promise.resolve(check(survey)).catch(unanswered)));
  return found.flat();
}

function unanswered({ message }: Error): Problem[] {
  return [{ path: "proxmox", fix: `a check got no answer: ${message}` }];
}

function versionProblems({ version, proxmox }: Survey): Problem[] {
  const [major = 0, minor = 0] = version.split(".").map(Number);
  const problems: Problem[] = [];
  if (major < 8 || (major === 8 && minor < 4) || major > 9) {
    const fix = `it runs Proxmox VE ${version}; kubestead is made for 8.4 and 9`;
    problems.push({ path: "proxmox.endpoint", value: proxmox.endpoint, warning: major > 9, fix });
  }
  if (proxmox.insecure) {
    const fix = "anyone on the way can read the API token; trust the host's CA with SSL_CERT_FILE instead";
    problems.push({ path: "proxmox.insecure", value: true, warning: true, fix });
  }
  return problems;
}

async function privilegeProblems({ settings, access, version }: Survey): Promise<Problem[]> {
  const gaps = await Promise.all(
    privilegesNeeded(settings, parseInt(version)).map(async ([path, needed]) => {
      const held = await callApi<Record<string, object>>(access, "GET", "/access/permissions", { path });
      const missing = needed.filter((privilege) => !(privilege in (held[path] ?? {})));
      return missing.length > 0 ? `${missing.join(", ")} on ${path}` : [];
    }),
  );
  const remedy = "grant that; a token with privilege separation has none of its user's rights";
  return gaps.flat().map((gap) => ({ path: "proxmox.apiToken", fix: `it lacks ${gap}; ${remedy}` }));
}

async function idProblems({ access, clusterId, machines }: Survey): Promise<Problem[]> {
  const taken = await takenIds(access, clusterId, machines);
  return taken.map(({ path, vmId, fix }) => ({ path: `${path}.vmId`, value: vmId, fix }));
}

async function templateProblems({ settings: { image, guest }, access, unborn }: Survey): Promise<Problem[]> {
  if (!image.template || unborn.length === 0) return [];
  const about = { path: "image.template", value: image.template };
  const layout = await findLayout(access, image.template).catch((error: Error) => error);
  if (layout instanceof Error) return [{ ...about, fix: layout.message }];

  const problems: Problem[] = [];
  if (!layout.cloudInitDrive && !guest.privateKey) {
    problems.push({
      ...about,
      fix: "it has no cloud-init drive; add one, or give guest.privateKey, a key that it holds",
    });
  }
  for (const { path, address, settings } of unborn) {
    if (settings.disk < layout.bootDiskGib) {
      problems.push({
        path: `${path}.disk`,
        value: settings.disk,
        fix: `a clone cannot shrink; give ${Math.ceil(layout.bootDiskGib)}G or more`,
      });
    }
    if (address && !layout.cloudInitDrive) {
      problems.push({
        path: `${path}.address`,
        fix: "the template has no cloud-init drive to take an address from; use dhcp",
      });
    }
  }
  return problems;
}

async function mappingProblems({ access, unborn }: Survey): Promise<Problem[]> {
  const wanting = unborn.filter(({ settings }) => settings.pci.length > 0);
  if (wanting.length === 0) return [];
  const mappings = await callApi<{ id: string; map: string[] }[]>(access, "GET", "/cluster/mapping/pci");
  return wanting.flatMap(({ path, hosts, settings }) =>
    settings.pci.flatMap((value) => {
      const devices = mappings.find(({ id }) => id === value)?.map ?? [];
      const lacking = hosts.filter((host) => !devices.some((device) => device.split(",").includes(`node=${host}`)));
      const fix = `${lacking.join(", ")} has no such mapping; add it under Datacenter > Resource Mappings, or narrow ${path}.hosts`;
      return lacking.length > 0 ? [{ path: `${path}.pci`, value, fix }] : [];
    }),
  );
}
