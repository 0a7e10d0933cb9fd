import { type Allowances, NO_ALLOWANCES } from "../../../settings/allowances";
import { allGroups } from "../../../settings/group-settings";
import { groupsOf, place, type Placement } from "../../../settings/placement";
import { allMachines, planMachines } from "../../../settings/plan";
import type { Problem } from "../../../settings/problems";
import type { Settings } from "../../../settings/schema";
import { isOlder, parseVersion } from "../../../settings/versions";
import { bridgePath, bridgesOf, hostsInService } from "../api/bridge";
import { type Access, accessTo, type ApiError, callApi, hasQuorum } from "../api/client";
import { type Claim, type Holder, holdersOf } from "../api/ownership";
import { NO_QUORUM } from "../providers/id-check";
import { addressProblems } from "./addresses";
import { autoscalerProblems } from "./autoscaler";
import { hostProblems } from "./hosts";
import { privilegeProblems } from "./privileges";
import { agentProblems } from "./ssh-login";
import { type Survey, type SurveyedMachine, unanswered } from "./survey";
import { templateProblems } from "./templates";
import { volumeProblems } from "./volumes";

/** What the ledger knows of the stack. */
interface Remembered {
  placement: Placement;
  allowances: Allowances;
}

/** Asks Proxmox whether it can run these settings, and gives every reason why not. It changes nothing there. */
export async function preflight(
  settings: Settings,
  clusterId: string,
  { placement, allowances }: Remembered = { placement: {}, allowances: NO_ALLOWANCES },
): Promise<Problem[]> {
  const proxmox = settings.proxmox!;
  const access = accessTo(proxmox);
  const plan = planMachines(settings);
  const planned = allMachines(plan);
  const contact = await firstContact(settings, access, clusterId, planned).catch((error: ApiError) => error);
  if (contact instanceof Error) return [contactProblem(contact)];
  const { holders, ...found } = contact;

  const hostByKey = place(groupsOf(plan), placement);
  const machines = planned.flatMap((machine, index) =>
    holders[index]!.isOutOfReach ? [] : { ...machine, host: hostByKey[machine.key]!, ...holders[index]!.own },
  );
  const toCreate = machines.filter(({ config }) => !config);
  const survey: Survey = { settings, proxmox, access, clusterId, allowances, machines, toCreate, ...found };
  const checks = [
    versionProblems,
    quorumProblems,
    privilegeProblems,
    templateProblems,
    mappingProblems,
    hostProblems,
    addressProblems,
    agentProblems,
    autoscalerProblems,
    volumeProblems,
  ];
  const problems = await Promise.all(checks.map((check) => Promise.resolve(check(survey)).catch(unanswered)));
  // Only the IdCheck knows whether a VM that cannot be read is this stack's.
  const taken = holders.flatMap(({ claim, fix, isOutOfReach }) =>
    fix && !isOutOfReach ? { path: `${claim.path}.vmId`, value: claim.vmId, fix } : [],
  );
  return [...taken, ...problems.flat()];
}

interface Contact {
  version: string;
  bridgePaths: Survey["bridgePaths"];
  holders: Holder[];
  inService: string[];
}

async function firstContact(settings: Settings, access: Access, clusterId: string, claims: Claim[]): Promise<Contact> {
  const { version } = await callApi<{ version: string }>(access, "GET", "/version");
  const [holders, inService] = await Promise.all([
    holdersOf(access, clusterId, claims),
    hostsInService(access, settings),
  ]);
  const bridges = new Set(allGroups(settings).flatMap(([, group]) => bridgesOf(settings, group)));
  const paths = [...bridges].map(async (bridge) => [bridge, await bridgePath(access, bridge, inService)] as const);
  return { version, holders, inService, bridgePaths: Object.fromEntries(await Promise.all(paths)) };
}

function contactProblem({ status, message }: ApiError): Problem {
  if (status === 401) return { path: "proxmox.apiToken", fix: message };
  const fix = status ? `it does not answer as Proxmox VE does (${message}); check the port, usually 8006` : message;
  return { path: "proxmox.endpoint", fix };
}

function versionProblems({ version, proxmox }: Survey): Problem[] {
  const { major } = parseVersion(version);
  const problems: Problem[] = [];
  if (isOlder(version, "8.4.0") || major > 9) {
    const fix = `it runs Proxmox VE ${version}; kubestead is made for 8.4 and 9, so ${major > 9 ? "try it on a spare stack first" : "upgrade the host"}`;
    problems.push({ path: "proxmox.endpoint", value: proxmox.endpoint.join(", "), warning: major > 9, fix });
  }
  if (proxmox.insecure) {
    const fix = "anyone on the way can read the API token; give the host's CA as proxmox.ca instead";
    problems.push({ path: "proxmox.insecure", value: true, warning: true, fix });
  }
  return problems;
}

/** An edit of machines that exist is refused later, by the IdCheck, which knows the settings before it. */
async function quorumProblems({ access, toCreate }: Survey): Promise<Problem[]> {
  return (await hasQuorum(access)) ? [] : [{ path: "proxmox", warning: toCreate.length === 0, fix: NO_QUORUM }];
}

async function mappingProblems({ access, machines }: Survey): Promise<Problem[]> {
  const gainsDevice = ({ settings, config }: SurveyedMachine): boolean =>
    settings.pci.some((mapping, index) => !config?.[`hostpci${index}`]?.split(",").includes(`mapping=${mapping}`));
  const wanting = machines.filter(gainsDevice);
  if (wanting.length === 0) return [];
  const mappings = await callApi<{ id: string; map: string[] }[]>(access, "GET", "/cluster/mapping/pci");
  return wanting.flatMap(({ path, hosts, host, config, settings }) =>
    settings.pci.flatMap((value) => {
      const devices = mappings.find(({ id }) => id === value)?.map ?? [];
      const lacking = (config ? [host] : hosts).filter(
        (name) => !devices.some((device) => device.split(",").includes(`node=${name}`)),
      );
      const fix = `${lacking.join(", ")} has no such mapping; add it under Datacenter > Resource Mappings, or narrow ${path}.hosts`;
      return lacking.length > 0 ? [{ path: `${path}.pci`, value, fix }] : [];
    }),
  );
}
