import { Agent } from "node:https";
import { rootCertificates } from "node:tls";
import type { Problem } from "../../../settings/problems";
import { type ApiError, callApi } from "../api";
import { autoscalerGrants, identityNeeds } from "../autoscaler-identity";
import type { Host, Storage, Survey } from "./survey";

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

async function storageProblems({ access, proxmox }: Survey): Promise<Problem[]> {
  // A host that does not answer is reported by the check of hosts.
  const storages = await callApi<Storage[]>(access, "GET", `/nodes/${proxmox.hosts[0]}/storage`).catch(() => []);
  const type = storages.find(({ storage }) => storage === proxmox.diskDatastore)?.type ?? "";
  const fix = `the autoscaler makes linked clones, which ${type} storage cannot; use LVM-thin, ZFS, Ceph or a directory`;
  return WITHOUT_LINKED_CLONES.includes(type)
    ? [{ path: "proxmox.diskDatastore", value: proxmox.diskDatastore, fix }]
    : [];
}

/** Another endpoint may be one that only pods reach, so only our own is tried. */
async function trustProblems({ access, proxmox, settings }: Survey): Promise<Problem[]> {
  const { insecure = proxmox.insecure, endpoint = proxmox.endpoint } = settings.autoscaler!;
  if (insecure) return [];
  const asPodsDo = { ...access, insecure: false, agent: new Agent({ ca: [...rootCertificates] }) };
  if (await callApi(asPodsDo, "GET", "/version").then(Boolean, () => false)) return [];
  const fix = `kproximate trusts only public CAs, and none signed the certificate of ${proxmox.endpoint}; order one under System > Certificates, or set this to true`;
  return [{ path: "autoscaler.insecure", warning: endpoint !== proxmox.endpoint, fix }];
}

async function tokenProblems({ access, settings }: Survey): Promise<Problem[]> {
  const { apiToken } = settings.autoscaler!;
  const [path, needs, remedy] = apiToken
    ? ["autoscaler.apiToken", autoscalerGrants(settings), "grant that"]
    : [
        "proxmox.apiToken",
        identityNeeds(settings),
        "grant that to make the autoscaler's user, or give autoscaler.apiToken",
      ];
  const holder = { ...access, apiToken: apiToken ?? access.apiToken };
  const gaps = needs.map(async ([where, needed]) => {
    const held = await callApi<Record<string, object>>(holder, "GET", "/access/permissions", { path: where });
    const missing = needed.filter((privilege) => !(privilege in (held[where] ?? {})));
    return missing.length > 0 ? [`${missing.join(", ")} on ${where}`] : [];
  });
  return Promise.all(gaps).then(
    (found) => (found.flat().length > 0 ? [{ path, fix: `it lacks ${found.flat().join("; ")}; ${remedy}` }] : []),
    ({ message }: ApiError) => [{ path, fix: message }],
  );
}
