// Asks Proxmox what it has, and writes a stack file for it.
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { quote } from "shlex";
import { preflight } from "../components/hypervisor/proxmox/preflight";
import { checkSettings } from "../components/resources/read-settings";
import { dnsLabel } from "../components/settings/fields";
import { describeProblems, type Problem } from "../components/settings/problems";
import { endpoints } from "../components/settings/proxmox";
import type { Settings } from "../components/settings/schema";
import { asTyped } from "./init/flags";
import { chooseInfrastructure } from "./init/infrastructure";
import { Interview } from "./init/interview";
import { chooseMachines } from "./init/machines";
import { Questions } from "./init/questions";
import { StackFile } from "./init/stack-file";
import { connect } from "./init/trust";

export async function init(flags: object): Promise<number> {
  const questions = new Questions(asTyped(flags));
  const stack = await questions.ask({ flag: "stack", text: "Name of the stack", field: dnsLabel, fallback: "home" });
  const file = new StackFile(stack);
  const interview = new Interview(questions, file);
  const mayBeDeployed = file.has("controlPlane") || file.has("workerTemplate") || file.has("workers");

  const endpoint = await interview.settle("proxmox.endpoint", {
    flag: "endpoint",
    text: "Address of Proxmox, such as https://pve:8006",
    field: endpoints.transform((all) => all.join(" ")),
  });
  const { access, ca } = await connect(endpoint.split(" ")[0]!, questions);
  await chooseMachines(interview, access, await chooseInfrastructure(interview, access));

  const { settings, problems } = checkSettings(file.argsWith(access.apiToken), stack);
  const errors = problems.filter(({ warning }) => !warning);
  if (errors.length > 0) throw new Error(describeProblems("nothing was written; these settings need mending:", errors));
  file.save();
  console.log(`\nWrote ${file.path}.`);
  const caFile = ca && resolve(`Pulumi.${stack}.ca.pem`);
  if (caFile) {
    writeFileSync(caFile, ca);
    process.env.SSL_CERT_FILE = caFile;
    console.log(`Saved the CA as ${caFile}.`);
  }

  // Only Pulumi can tell a deployed stack's VMs from a stranger's, or read its secrets.
  const found = mayBeDeployed || file.has("proxmox.ssh") ? [] : await checkWithProxmox(settings);
  console.log(["\nNext:", ...nextSteps(stack, caFile, found.some(isAboutLogin))].join("\n  "));
  return Number(found.some((problem) => !problem.warning && !isAboutLogin(problem)));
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

function nextSteps(stack: string, caFile: string | undefined, needsLogin: boolean): string[] {
  const steps = [
    caFile && `export SSL_CERT_FILE=${quote(caFile)}`,
    // There, Go programs such as the Proxmox plugin take their CAs from the keychain.
    caFile && process.platform === "darwin" && `security add-trusted-cert -p ssl -k login.keychain ${quote(caFile)}`,
    `pulumi stack select --create ${stack}`,
    "pulumi config set --secret --path proxmox.apiToken",
    needsLogin && "pulumi config set --secret --path proxmox.ssh.password",
    "pulumi up",
  ];
  return steps.filter((step) => typeof step === "string");
}
