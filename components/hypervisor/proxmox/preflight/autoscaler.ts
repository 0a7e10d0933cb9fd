import { originOf } from "../../../settings/group-settings";
import type { Problem } from "../../../settings/problems";
import { ALL_ZONES } from "../api/bridge";
import { type ApiError, callApi } from "../api/client";
import { autoscalerGrants, identityNeeds } from "../needs";
import { type Host, privilegesLacking, type Storage, type Survey } from "./survey";

const WITHOUT_LINKED_CLONES = ["lvm", "iscsi", "iscsidirect"];

/** What would let `up` succeed, and leave kproximate unable to add a node. */
export async function autoscalerProblems(survey: Survey): Promise<Problem[]> {
  if (!survey.settings.autoscaler) return [];
  const checks = [hostProblems, storageProblems, trustProblems, tokenProblems];
  return (await Promise.all(checks.map((check) => check(survey)))).flat();
}

async function hostProblems({ access, proxmox }: Survey): Promise<Problem[]> {
  const hosts = await callApi<Host[]>(access, "GET", "/nodes");
  const others = hosts.map(({ node }) => node).filter((host) => !proxmox.hosts.includes(host));
  const fix = `the autoscaler picks among all hosts, and would fail on ${others.join(", ")} again and again; list every host, and narrow each group's own hosts`;
  return others.length > 0 ? [{ path: "proxmox.hosts", value: proxmox.hosts, fix }] : [];
}

async function storageProblems({ access, proxmox, settings, inService: [host] }: Survey): Promise<Problem[]> {
  const template = { path: "workerTemplate", settings: settings.workerTemplate! };
  const value = template.settings.diskDatastore ?? proxmox.diskDatastore;
  // A host that does not answer is reported by the check of hosts.
  const storages = host ? await callApi<Storage[]>(access, "GET", `/nodes/${host}/storage`).catch(() => []) : [];
  const type = storages.find(({ storage }) => storage === value)?.type ?? "";
  const fix = `the autoscaler makes linked clones, which ${type} storage cannot; use LVM-thin, ZFS, Ceph or a directory`;
  return WITHOUT_LINKED_CLONES.includes(type) ? [{ path: originOf(template, "diskDatastore"), value, fix }] : [];
}

function trustProblems({ proxmox, settings }: Survey): Promise<Problem[]> {
  const fix = "anyone on the way can read its token; remove this, since kubestead gives it the host's CA";
  const isNeedless = settings.autoscaler!.insecure && !proxmox.insecure;
  return Promise.resolve(isNeedless ? [{ path: "autoscaler.insecure", value: true, warning: true, fix }] : []);
}

async function tokenProblems({ access, settings, bridgePaths, allowances }: Survey): Promise<Problem[]> {
  const bridgePath = (bridge: string): string => bridgePaths[bridge]!;
  const { apiToken } = settings.autoscaler!;
  // A token that was given may hold its privilege on a zone that ours cannot name.
  const grants = autoscalerGrants(settings, bridgePath).filter(([where]) => where !== ALL_ZONES);
  const [path, needs, remedy] = apiToken
    ? ["autoscaler.apiToken", grants, "grant that"]
    : [
        "proxmox.apiToken",
        identityNeeds(autoscalerGrants(settings, bridgePath)),
        "grant that to make the autoscaler's user, or give autoscaler.apiToken",
      ];
  const isTolerated = (gap: string): boolean =>
    apiToken !== undefined &&
    allowances.narrowAutoscalerToken &&
    / on \/(mapping\/cpu|sdn\/zones\/(?!localnetwork))/.test(gap);
  return privilegesLacking({ ...access, apiToken: apiToken ?? access.apiToken }, needs).then(
    (gaps) =>
      gaps.length > 0
        ? [{ path, warning: gaps.every(isTolerated), fix: `it lacks ${gaps.join("; ")}; ${remedy}` }]
        : [],
    ({ message }: ApiError) => [{ path, fix: message }],
  );
}
