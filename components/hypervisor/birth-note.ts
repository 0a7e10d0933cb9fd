// A machine carries a few words where its hypervisor shows them. The next run can read them when no node answers, and
// when its state is older than the machine.

const BLANK = ", not set up yet";

type Remark = "home" | "host key" | "sets" | "built";

/** What a machine is made from. */
export interface Build {
  image: string;
  /** The numbers of `maintenance.rebuild`, by the keys that count for it. */
  numbers: Record<string, number>;
}

/** A machine of an earlier state format may lack each of the optional parts. */
export interface BirthNote {
  /** What it was told at its making. */
  identity?: string;
  /** True until its first set-up has succeeded. So far it holds nothing, and may be made anew. */
  isBlank: boolean;
  build?: Build;
  /** The public key of its sshd. */
  hostKey?: string;
}

export function birthNote({ identity, isBlank, build, hostKey }: BirthNote): string {
  const numbers = Object.entries(build?.numbers ?? {}).flatMap(([key, number]) => (number ? `${key}=${number}` : []));
  const built = build && [encodeURIComponent(build.image), ...numbers].join(" ");
  return withHostKey(withRemark(`machine ${identity}${isBlank ? BLANK : ""}`, "built", built), hostKey);
}

export function withHostKey(line: string, hostKey?: string): string {
  return withRemark(line, "host key", hostKey?.trim().split(" ", 2).join(" "));
}

export function readBirthNote(line: string): BirthNote {
  const [image, ...numbers] = remarkIn(line, "built")?.split(" ") ?? [];
  const entries = numbers.map((pair) => pair.split("=")).map(([key, number]) => [key!, Number(number)] as const);
  return {
    identity: /\bmachine ([\w:-]+)/.exec(line)?.[1],
    isBlank: line.endsWith(BLANK),
    build: image ? { image: decodeURIComponent(image), numbers: Object.fromEntries(entries) } : undefined,
    hostKey: remarkIn(line, "host key"),
  };
}

export function afterSetUp(line: string): string {
  return line.replace(BLANK, "");
}

export function remarkIn(line: string, remark: Remark): string | undefined {
  return new RegExp(`, ${remark} ([^,]+)`).exec(line)?.[1];
}

/** With no value, the remark is taken out. */
export function withRemark(line: string, remark: Remark, value?: string): string {
  const others = afterSetUp(line).replace(new RegExp(`, ${remark} [^,]+`), "");
  return `${others}${value ? `, ${remark} ${value}` : ""}${line.endsWith(BLANK) ? BLANK : ""}`;
}
