// A new machine carries a few words where its hypervisor shows them. The next run can read them when no node answers.

const BLANK = ", not set up yet";

export function birthNote(identity: string): string {
  return `machine ${identity}${BLANK}`;
}

export function readBirthNote(line: string): { identity?: string; isBlank: boolean } {
  return { identity: /\bmachine ([\w:-]+)/.exec(line)?.[1], isBlank: line.endsWith(BLANK) };
}

export function afterSetUp(line: string): string {
  return line.replace(BLANK, "");
}
