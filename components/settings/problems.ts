/** Something wrong with one setting. */
export interface Problem {
  path: string;
  /** What is wrong, and how to mend it. */
  fix: string;
  value?: unknown;
  /** Other settings that the verdict rests on. It is withheld when one of those could not be read. */
  reads?: string[];
  /** Reported, but no reason to stop. */
  warning?: boolean;
}

const SECRET_PATH =
  /(token|password(hash)?|(private|access|secret)key|secret|auth|content|commands|afterjoin|config|join|manifests)($|[.[])/i;
const SECRET_VALUE = /PRIVATE KEY|PuTTY|![\w.-]+=|K10[0-9a-f]{8}|\0/;
const LONGEST_SHOWN = 80;

export function describeProblem({ path, value, fix }: Problem): string {
  const shown = SECRET_PATH.test(path) && !path.startsWith("rotate.") ? undefined : showValue(value);
  return `${path}${shown ? ` is ${shown}` : ""}: ${fix}`;
}

export function describeProblems(heading: string, problems: Problem[]): string {
  return [heading, ...new Set(problems.map((problem) => `  - ${describeProblem(problem)}`))].join("\n");
}

function showValue(value: unknown): string | undefined {
  const items: unknown[] = [value].flat();
  if (items.some((item) => item === undefined || typeof item === "object" || SECRET_VALUE.test(String(item)))) {
    return undefined;
  }
  const text = JSON.stringify(items.length === 1 ? items[0] : items).replace(/[^\s"/]+:[^\s"]*@/g, "…@");
  return text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text;
}
