import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import type { z } from "zod";
import { firstFix } from "../../components/settings/faults";
import type { Flag, Flags } from "./flags";

export interface Question<Answer> {
  flag: Flag;
  text: string;
  field: z.ZodType<Answer>;
  fallback?: string;
}

/** Takes each answer from its flag, else from the terminal, else from its default. */
export class Questions {
  readonly interactive: boolean;

  constructor(readonly flags: Flags) {
    this.interactive = !flags.yes && process.stdin.isTTY === true;
  }

  async ask<Answer>({ flag, text, field, fallback }: Question<Answer>): Promise<Answer> {
    if (this.interactive && this.flags[flag] === undefined) {
      return this.insist(
        field,
        async () => (await readLine(`${text}${fallback ? ` [${fallback}]` : ""}: `)) || fallback,
      );
    }
    const given = this.flags[flag] ?? fallback;
    if (given === undefined) throw new Error(`give --${flag}; see --help`);
    const answer = read(field, given, `--${flag}`);
    if (this.flags[flag] === undefined) console.log(`${text}: ${given}`);
    return answer;
  }

  async askSecret(text: string, field: z.ZodType<string>, variable: string): Promise<string> {
    if (process.env[variable]) return read(field, process.env[variable], variable);
    if (!this.interactive) throw new Error(`set ${variable}`);
    return this.insist(field, () => readLine(`${text} (not shown): `, { echo: false }));
  }

  async confirm(text: string): Promise<boolean> {
    return /^y(es)?$/i.test(await readLine(`${text} [y/N]: `));
  }

  private async insist<Answer>(field: z.ZodType<Answer>, ask: () => Promise<string | undefined>): Promise<Answer> {
    for (;;) {
      const typed = await ask();
      const { data, error } = field.safeParse(typed);
      if (typed && !error) return data;
      console.log(`  ${typed ? firstFix(error!) : "this needs an answer"}`);
    }
  }
}

export function read<Answer>(field: z.ZodType<Answer>, value: unknown, source: string): Answer {
  const { data, error } = field.safeParse(value);
  if (error) throw new Error(`${source}: ${firstFix(error)}`);
  return data;
}

function readLine(prompt: string, { echo = true } = {}): Promise<string> {
  // In terminal mode the echo is readline's own, so it goes wherever the output does.
  const output = echo ? process.stdout : new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output, terminal: true });
  if (!echo) process.stdout.write(prompt);
  return new Promise<string>((resolve, reject) => {
    terminal.question(prompt, (answer) => resolve(answer.trim()));
    terminal.on("close", () => reject(new Error("stopped; nothing was written")));
  }).finally(() => {
    terminal.close();
    if (!echo) console.log();
  });
}
