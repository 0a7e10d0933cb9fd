import type { Problem } from "../../../settings/problems";
import { volumeOwnerOf } from "../../../settings/volumes";
import { type ApiError, callApi, listVms } from "../api/client";
import { identityNeeds, volumeGrants } from "../needs";
import { holdsDisks, privilegesLacking, type Storage, type Survey } from "./survey";
import { clonesOf } from "./templates";

const REFUSED_BY_THE_PLUGIN = ["cifs", "pbs"];

/** What would let `up` succeed, and leave a claim without its volume. */
export async function volumeProblems(survey: Survey): Promise<Problem[]> {
  if (!survey.settings.volumes) return [];
  const checks = [storageProblems, controllerProblems, ownerProblems, tokenProblems];
  return (await Promise.all(checks.map((check) => check(survey)))).flat();
}

/** A storage need not be on every host: its pods go to those that have it. */
async function storageProblems({ access, settings, inService }: Survey): Promise<Problem[]> {
  const lists = inService.map((host) => callApi<Storage[]>(access, "GET", `/nodes/${host}/storage`));
  const usable = (await Promise.all(lists))
    .flat()
    .filter((it) => it.active && holdsDisks(it) && !REFUSED_BY_THE_PLUGIN.includes(it.type))
    .map(({ storage }) => storage);
  const fix = `no host has such a storage for disks, CIFS aside; there is ${[...new Set(usable)].join(", ") || "none"}`;
  const warning = inService.length < settings.proxmox!.hosts.length;
  const missing = settings.volumes!.datastores.filter((id) => !usable.includes(id));
  return missing.map((value) => ({ path: "volumes.datastores", value, warning, fix }));
}

async function controllerProblems(survey: Survey): Promise<Problem[]> {
  const takesVolumes = (controller = "lsi"): boolean => controller.startsWith("virtio-scsi");
  const templates = (await clonesOf(survey)).flatMap(({ template, layout }) =>
    layout instanceof Error || takesVolumes(layout.controller) ? [] : `the template ${template}`,
  );
  const unfit = [
    ...survey.machines.flatMap(({ name, config }) => (config && !takesVolumes(config.scsihw) ? name : [])),
    ...new Set(templates),
  ];
  const fix = `the plugin needs a VirtIO SCSI controller; set that under Hardware for ${unfit.join(", ")}`;
  return unfit.length > 0 ? [{ path: "volumes", fix }] : [];
}

async function ownerProblems({ access, settings, clusterId }: Survey): Promise<Problem[]> {
  const ownerId = volumeOwnerOf(settings, clusterId);
  const holder = (await listVms(access)).find(({ vmid }) => vmid === ownerId);
  const fix = `VM ${ownerId} has the id that owns the volumes, and deleting it could take them along; give it another`;
  return holder ? [{ path: "volumes.ownerId", fix }] : [];
}

function tokenProblems({ access, settings }: Survey): Promise<Problem[]> {
  const { apiToken } = settings.volumes!;
  const grants = volumeGrants(settings);
  const [path, needs, remedy] = apiToken
    ? ["volumes.apiToken", grants, "grant that"]
    : ["proxmox.apiToken", identityNeeds(grants), "grant that to make the CSI plugin's user, or give volumes.apiToken"];
  return privilegesLacking({ ...access, apiToken: apiToken ?? access.apiToken }, needs).then(
    (gaps) => (gaps.length > 0 ? [{ path, fix: `it lacks ${gaps.join("; ")}; ${remedy}` }] : []),
    ({ message }: ApiError) => [{ path, fix: message }],
  );
}
