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
  /(token|password(hash)?|(private|access|secret)key|secret|auth|content|commands|afterjoin|config|join|manifests|values|login)($|[.[])|\.ssh$|^proxy\.https?$/i;
/** Secrets also end up under the wrong key. */
const SECRET_VALUE = /PRIVATE KEY|PuTTY|![\w.-]+=|K10[0-9a-f]{8}|\$\w{1,2}\$|password|\0/i;
/** A login or a query in an address, a UUID, and any long run of key material. */
const SECRET_PART =
  /(?<=\/\/)[^\s"]+(?=@)|[^\s"/]+:[^\s"]*(?=@)|(?<=\?)[^\s"]+|\w{8}(-\w{4}){3}-\w{12}|([a-z0-9+]{32}|[a-z0-9+/]{48})[\w+/=]*/gi;
const LONGEST_READ = 1024;
const LONGEST_SHOWN = 80;
const MOST_LISTED = 50;

export function describeProblem({ path, value, fix }: Problem): string {
  const shown = SECRET_PATH.test(path) && !path.startsWith("rotate.") ? undefined : showValue(value);
  return `${path}${shown ? ` is ${shown}` : ""}: ${fix}`;
}

export function describeProblems(heading: string, problems: Problem[]): string {
  const lines = [...new Set(problems.map((problem) => `  - ${describeProblem(problem)}`))];
  const rest = lines.length > MOST_LISTED ? [`  and ${lines.length - MOST_LISTED} more`] : [];
  return [heading, ...lines.slice(0, MOST_LISTED), ...rest].join("\n");
}

/** Nothing, if it may be a secret. */
export function showValue(value: unknown): string | undefined {
  const items: unknown[] = [value].flat();
  const isPlain = (item: unknown): boolean =>
    typeof item === "string" ? !SECRET_VALUE.test(item) : typeof item === "number" || typeof item === "boolean";
  const whole = items.every(isPlain) ? JSON.stringify(items.length === 1 ? items[0] : items) : undefined;
  if (whole === undefined || whole.length > LONGEST_READ) return undefined;
  const text = whole.replace(SECRET_PART, "…");
  return text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text;
}
