import { isDeepStrictEqual } from "node:util";
import { type Question, type Questions, read } from "./questions";
import type { StackFile } from "./stack-file";

/** Fills the gaps in a stack file. What the file already says is neither asked nor changed. */
export class Interview {
  constructor(
    readonly questions: Questions,
    readonly file: StackFile,
  ) {}

  async settle<Answer>(path: string, question: Question<Answer>): Promise<Answer> {
    const { questions, file } = this;
    if (!file.has(path)) {
      const answer = await questions.ask(question);
      file.add(path, answer);
      return answer;
    }
    const kept = read(question.field, file.get(path), `${path} in ${file.path}`);
    const flagged = questions.flags[question.flag] !== undefined;
    if (flagged && !isDeepStrictEqual(await questions.ask(question), kept)) this.refuse(path, question.flag);
    return kept;
  }

  /** Whether a section is there to be written. If not, the flags that would shape it are refused. */
  lacks(section: string, ...flags: Question<unknown>["flag"][]): boolean {
    if (!this.file.has(section)) return true;
    for (const flag of flags) if (this.questions.flags[flag] !== undefined) this.refuse(section, flag);
    return false;
  }

  private refuse(path: string, flag: string): never {
    throw new Error(`--${flag}: ${this.file.path} already sets ${path}; edit it there, or choose another --stack`);
  }
}
