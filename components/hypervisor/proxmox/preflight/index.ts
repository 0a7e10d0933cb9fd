import { allMachines, planMachines } from "../../../settings/plan";
import type { Problem } from "../../../settings/problems";
import type { Settings } from "../../../settings/schema";
import { type Access, type ApiError, callApi, type ListedVm, listVms } from "../api";
import { type Claim, takenIds } from "../marks";
import { contentNeeded, privilegesNeeded } from "../needs";
import { findLayout } from "../providers/source-template";
import { autoscalerProblems } from "./autoscaler";
import { hostProblems } from "./hosts";
import { type Storage, type Survey, unanswered } from "./survey";

/** Asks Proxmox whether it can run these settings, and gives every reason why not. It changes nothing there. */
export async function preflight(settings: Settings, clusterId: string): Promise<Problem[]> {
  const proxmox = settings.proxmox!;
  const access = { endpoint: proxmox.endpoint, apiToken: proxmox.apiToken!, insecure: proxmox.insecure };
  const machines = allMachines(planMachines(settings));
  const contact = await firstContact(access, clusterId, machines).catch((error: ApiError) => error);
  if (contact instanceof Error) return [contactProblem(contact)];
  const { version, existing, taken } = contact;

  // A machine whose id is someone else's is still to be made.
  const unborn = machines.filter(
    ({ key, vmId }) => !existing.some(({ vmid }) => vmid === vmId) || taken.some((claim) => claim.key === key),
  );
  const survey: Survey = { settings, proxmox, access, clusterId, version, machines, unborn };
  const checks = [
    versionProblems,
    privilegeProblems,
    templateProblems,
    mappingProblems,
    hostProblems,
    autoscalerProblems,
  ];
  const found = await Promise.all(checks.map((check) => Promise.resolve(check(survey)).catch(unanswered)));
  return [...taken.map(({ path, vmId, fix }) => ({ path: `${path}.vmId`, value: vmId, fix })), ...found.flat()];
}

interface Contact {
  version: string;
  existing: ListedVm[];
  taken: Awaited<ReturnType<typeof takenIds>>;
}

async function firstContact(access: Access, clusterId: string, claims: Claim[]): Promise<Contact> {
  const { version } = await callApi<{ version: string }>(access, "GET", "/version");
  return { version, existing: await listVms(access), taken: await takenIds(access, clusterId, claims) };
}

function contactProblem({ status, message }: ApiError): Problem {
  if (status === 401) return { path: "proxmox.apiToken", fix: message };
  const fix = status ? `it does not answer as Proxmox VE does (${message}); check the port, usually 8006` : message;
  return { path: "proxmox.endpoint", fix };
}

function versionProblems({ version, proxmox }: Survey): Problem[] {
  const [major = 0, minor = 0] = version.split(".").map(Number);
  const problems: Problem[] = [];
  if (major < 8 || (major === 8 && minor < 4) || major > 9) {
    const fix = `it runs Proxmox VE ${version}; kubestead is made for 8.4 and 9, so ${major > 9 ? "try it on a spare stack first" : "upgrade the host"}`;
    problems.push({ path: "proxmox.endpoint", value: proxmox.endpoint, warning: major > 9, fix });
  }
  if (proxmox.insecure) {
    const fix = "anyone on the way can read the API token; trust the host's CA with SSL_CERT_FILE instead";
    problems.push({ path: "proxmox.insecure", value: true, warning: true, fix });
  }
  return problems;
}

async function privilegeProblems({ settings, access, version }: Survey): Promise<Problem[]> {
  const storages = await callApi<Storage[]>(access, "GET", "/storage");
  const addsContent = storages.some(({ storage, content }) =>
    contentNeeded(settings)[storage]?.some((type) => !content.split(",").includes(type)),
  );
  const wanted = privilegesNeeded(settings, parseInt(version));
  if (addsContent) wanted.push(["/storage", ["Datastore.Allocate"]]);
  const gaps = await Promise.all(
    wanted.map(async ([path, needed]) => {
      const held = await callApi<Record<string, object>>(access, "GET", "/access/permissions", { path });
      const missing = needed.filter((privilege) => !(privilege in (held[path] ?? {})));
      return missing.length > 0 ? `${missing.join(", ")} on ${path}` : [];
    }),
  );
  if (gaps.flat().length === 0) return [];
  const remedy = "grant the role in docs/getting-started.md, to the token too if it has privilege separation";
  return [{ path: "proxmox.apiToken", fix: `it lacks ${gaps.flat().join("; ")}; ${remedy}` }];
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
