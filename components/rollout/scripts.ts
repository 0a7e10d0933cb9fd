import { setTimeout as sleep } from "node:timers/promises";
import { adminLibraries, nodeLibraries, observerLibraries } from "../guest/libraries";
import type { ObservedMachine } from "../hypervisor/control";
import type { Contact } from "../hypervisor/vm-notes";
import { requireEngine, showStatus } from "../pulumi/engine";
import { bashProgram } from "../shell/script";
import { type RunOptions, type ScriptError, Ssh } from "../shell/ssh";
import { assignments, type Variables } from "../shell/variables";
import { type NodeAccess, variablesOf } from "./inputs";

const MOST_CUTS = 10;
const REDIAL_MS = 3000;

/** Puts a script together from our shell functions, a node's variables and a step's own, and runs it. */
export class Scripts {
  private readonly ssh: Ssh;
  private readonly contacts = new Map<string, Contact | undefined>();

  /** `further`: libraries beside those of a node. */
  constructor(
    private readonly access: NodeAccess,
    private readonly further: string[] = [],
  ) {
    this.ssh = new Ssh(access.ssh);
  }

  contactOf(name: string): Contact {
    return this.contacts.get(name) ?? this.access.logins[name]!;
  }

  /** A rebuilt machine may be reached otherwise than the program has it. */
  follow(name: string, contact: Contact | undefined): void {
    this.contacts.set(name, contact);
  }

  followAll(machines: Record<string, ObservedMachine>): void {
    for (const { name, rebuild, contact } of Object.values(machines)) this.follow(name, rebuild?.contact ?? contact);
  }

  learnHostKey(name: string, address: string): Promise<string> {
    return this.ssh.learnHostKey(name, address, { patienceSeconds: this.access.timeouts.connect });
  }

  /** Every step is safe to repeat, so one that a reboot has cut short is run again. */
  async onNode(name: string, step: string, variables: Variables, patienceSeconds: number): Promise<string> {
    const role = this.access.logins[name]!.group === "controlPlane" ? "server" : "worker";
    const libraries = [...nodeLibraries(this.access, role), ...this.further];
    for (let cuts = 0; ; cuts++, await sleep(REDIAL_MS)) {
      const given = assignments({ ...variables, WAS_CUT_OFF: Number(cuts > 0) });
      const script = scriptOf(libraries, `${variablesOf(this.access, name)}${given}`, `run_step ${step}`);
      try {
        return await this.run(name, script, cuts > 0 ? this.access.timeouts.connect : patienceSeconds);
      } catch (error) {
        if (!(error as ScriptError).isCutOff || cuts === MOST_CUTS) throw error;
      }
    }
  }

  /** On a server, as the cluster's administrator. */
  onAdmin(name: string, step: string, variables: Variables, patienceSeconds: number): Promise<string> {
    const { ready, drain } = this.access.timeouts;
    const all = { SECRETS: [], READY_TIMEOUT: ready, DRAIN_TIMEOUT: drain, ...variables };
    return this.run(name, scriptOf(adminLibraries(this.access), assignments(all), `run_step ${step}`), patienceSeconds);
  }

  /** One attempt at a function of observe.sh. It is sent no secret. */
  ask(name: string, question: string, variables: Variables, options: Partial<RunOptions>): Promise<string> {
    const libraries = [...observerLibraries(this.access), ...this.further];
    const script = scriptOf(libraries, assignments(variables), options.input ? question : `${question} </dev/null`);
    return this.ssh.run({ name, ...this.contactOf(name) }, script, { patienceSeconds: 0, ...options });
  }

  /** For work that is no script, and that the machine's connection may not outlast. */
  announce(name: string, activity: string): Promise<void> {
    this.ssh.hangUp(name);
    return showStatus(`${name}: ${activity}`);
  }

  close(): void {
    this.ssh.close();
  }

  async run(name: string, script: string, patienceSeconds: number): Promise<string> {
    // This fails once the engine has gone, so that no step begins after a `pulumi up` has been killed.
    await requireEngine();
    const onProgress = (line: string): void => void showStatus(line).catch(() => {});
    return this.ssh.run({ name, ...this.contactOf(name) }, script, { patienceSeconds, onProgress });
  }
}

function scriptOf(libraries: string[], variables: string, lastLine: string): string {
  return `${bashProgram(["shell/step", ...libraries], lastLine)}${variables}${lastLine}\n`;
}
