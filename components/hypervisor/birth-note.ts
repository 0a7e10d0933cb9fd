// A machine carries a few words where its hypervisor shows them. The next run can read them when no node answers.

const BLANK = ", not set up yet";

type Remark = "home" | "host key" | "sets";

export function birthNote(identity: string): string {
  return `machine ${identity}${BLANK}`;
}

export function readBirthNote(line: string): { identity?: string; isBlank: boolean } {
  return { identity: /\bmachine ([\w:-]+)/.exec(line)?.[1], isBlank: line.endsWith(BLANK) };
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
