// Asks Proxmox what it has, and makes a project and a stack for it.
import { type Access, callApi } from "../components/hypervisor/proxmox/api/client";
import { LOGIN_PRIVILEGES } from "../components/hypervisor/proxmox/needs";
import { preflight } from "../components/hypervisor/proxmox/preflight";
import { checkSettings } from "../components/resources/read-settings";
import { apiToken } from "../components/settings/credentials";
import { dnsLabel, line } from "../components/settings/fields";
import { describeProblems, type Problem } from "../components/settings/problems";
import { endpoints } from "../components/settings/proxmox";
import type { Settings } from "../components/settings/schema";
import { allowLogins, makeToken } from "./init/api-token";
import { askPassphrase, chooseBackend, presentBackend, saveStack } from "./init/backend";
import { asTyped } from "./init/flags";
import { HostLogin } from "./init/host-login";
import { chooseInfrastructure } from "./init/infrastructure";
import { Interview } from "./init/interview";
import { chooseMachines } from "./init/machines";
import { pinHostKeys } from "./init/pins";
import { checkFolder, isProject, writeProject } from "./init/project";
import { Questions } from "./init/questions";
import { chooseServices } from "./init/services";
import { StackFile } from "./init/stack-file";
import { connect, type Connection, hostOf } from "./init/trust";
import { pulumi } from "./pulumi";

const TOKEN_VARIABLE = "PROXMOX_VE_API_TOKEN";

export async function init(flags: object): Promise<number> {
  checkFolder();
  const present = await presentBackend();
  if (isProject() && !present)
    throw new Error("Pulumi is logged in nowhere; run `pulumi login --local`, and then this again");
  const questions = new Questions(asTyped(flags));
  const stack = await questions.ask({ flag: "stack", text: "Name of the stack", field: dnsLabel, fallback: "home" });
  const file = new StackFile(stack);
  const interview = new Interview(questions, file);
  const mayBeDeployed = file.has("controlPlane") || file.has("workerTemplate") || file.has("workers");

  const { access, ca, ownAddress, login } = await logIn(interview, stack);
  const infrastructure = await chooseInfrastructure(interview, access);
  const room = await chooseMachines(interview, access, infrastructure);
  if (room) {
    const volumes = login || (await mayMakeLogins(access)) ? infrastructure.diskDatastore : undefined;
    await chooseServices(interview, { stack, ownAddress, volumes, ...room });
  }
  if (ca) file.add("proxmox.ca", ca);
  await pinHostKeys(file, access, infrastructure.hosts, login);

  const { settings, problems } = checkSettings(file.argsWith(access.apiToken), stack);
  const errors = problems.filter(({ warning }) => !warning);
  if (errors.length > 0) throw new Error(describeProblems("nothing was written; these settings need mending:", errors));
  if (login && settings.volumes && !(await mayMakeLogins(access))) await allowLogins(login, questions);
  const backend = isProject() ? undefined : await chooseBackend(questions, room && settings.backup?.s3, present);
  if (file.secrets.size > 0) await askPassphrase(questions, backend ?? present!);

  const written = [...writeProject(backend), file.path];
  file.save();
  console.log(`\nWrote ${written.join(", ")}.`);
  await saveStack(stack, file);

  // Only Pulumi can tell a deployed stack's VMs from a stranger's, or read its secrets.
  const hasStoredLogin = file.has("proxmox.ssh.privateKey") || file.has("proxmox.ssh.password");
  const found = mayBeDeployed || hasStoredLogin ? [] : await checkWithProxmox(settings);
  console.log(["\nNext:", ...nextSteps(ca !== undefined, found.some(isAboutLogin))].join("\n  "));
  return Number(found.some((problem) => !problem.warning && !isAboutLogin(problem)));
}

/** With the token that there is, or else with one that the host's login makes. */
async function logIn(interview: Interview, stack: string): Promise<Connection & { login?: HostLogin }> {
  const { questions, file } = interview;
  const listed = await interview.settle("proxmox.endpoint", {
    flag: "endpoint",
    text: "Address of Proxmox, such as https://pve:8006",
    field: endpoints.transform((all) => all.join(" ")),
  });
  const endpoint = listed.split(" ")[0]!;
  const isStored = file.has("proxmox.apiToken") && !process.env[TOKEN_VARIABLE];
  const text = "Login on that host with which to make an API token, or none if you have one";
  const hasToken = isStored || (process.env[TOKEN_VARIABLE] && questions.flags.login === undefined);
  const user = hasToken ? "none" : await questions.ask({ flag: "login", text, field: line(), fallback: "root" });
  const login = user === "none" ? undefined : await HostLogin.open(hostOf(endpoint), user, questions);
  if (login && login.user !== "root") file.add("proxmox.ssh.user", login.user);
  if (login?.password) file.addSecret("proxmox.ssh.password", login.password);

  async function token(): Promise<string> {
    if (login) return makeToken(login, stack, questions);
    if (isStored) return (await pulumi(["config", "get", "--path", "proxmox.apiToken", "--stack", stack])).trim();
    return questions.askSecret("API token, as user@realm!name=secret", apiToken, TOKEN_VARIABLE);
  }
  const hosts = (await login?.pvesh<{ ssl_fingerprint: string }[]>("get", "/nodes")) ?? [];
  const connection = await connect(endpoint, questions, { vouched: hosts.map((it) => it.ssl_fingerprint), token });
  file.addSecret("proxmox.apiToken", connection.access.apiToken);
  return { ...connection, login };
}

async function mayMakeLogins(access: Access): Promise<boolean> {
  const held = await callApi<Record<string, object>>(access, "GET", "/access/permissions", { path: "/" });
  return LOGIN_PRIVILEGES.every((privilege) => privilege in (held["/"] ?? {}));
}

/** Setting another login than the SSH agent's is a later step, not a fault. */
function isAboutLogin({ path }: Problem): boolean {
  return path === "proxmox.ssh";
}

async function checkWithProxmox(settings: Settings): Promise<Problem[]> {
  const found = await preflight(settings, "");
  const problems = found.filter((problem) => !isAboutLogin(problem));
  if (problems.length > 0) console.log(describeProblems("The preflight says:", problems));
  if (found.length === 0) console.log("It passes the preflight.");
  if (found.some(isAboutLogin)) console.log("No SSH agent logs in to the host, so the stack needs its password.");
  return found;
}

function nextSteps(hasOwnCa: boolean, needsLogin: boolean): string[] {
  const steps = [
    // There, Go programs such as the Proxmox plugin take their CAs from the keychain alone.
    hasOwnCa &&
      process.platform === "darwin" &&
      "pulumi config get --path proxmox.ca >pve.pem && security add-trusted-cert -p ssl -k login.keychain pve.pem",
    needsLogin && "pulumi config set --secret --path proxmox.ssh.password",
    "pulumi up",
  ];
  return steps.filter((step) => typeof step === "string");
}
